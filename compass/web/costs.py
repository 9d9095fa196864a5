"""How the pages write a cost."""

from django.utils.html import format_html
from django.utils.safestring import SafeString

from boards.usage.schemas import Spent


def cost(spent: Spent | None, *, brief: bool = False) -> SafeString:
    """Tokens without a price are never shown as free. With `brief`, for a narrow column, the tooltip counts them."""
    if spent is None:
        return SafeString()
    unpriced = f"{short_count(spent.unpriced_tokens)} tokens with no price"
    if spent.cost_usd is None:
        text, title = "no price" if brief else unpriced, f"{unpriced}. A tenant admin can set one."
    else:
        text = dollars(spent.cost_usd)
        title = f"An estimate at list prices, for {short_count(spent.tokens - spent.unpriced_tokens)} tokens"
        if spent.unpriced_tokens:
            text, title = f"{text}+" if brief else f"{text} + {unpriced}", f"{title}, and {unpriced}"
    return format_html('<span class="cost" title="{}">{}</span>', title, text)


def dollars(amount: float) -> str:
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def short_count(count: int) -> str:
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{letter}" if count < size * 999.5 else f"{count / size:,.0f}{letter}"
    return str(count)
