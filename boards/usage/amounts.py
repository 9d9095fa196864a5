"""How amounts of money and tokens are written."""

from boards.usage.schemas import Spent


def cost_in_words(spent: Spent, *, brief: bool = False) -> str:
    """Tokens without a price are never shown as free. With `brief`, for a narrow column, they are not counted."""
    if spent.cost_usd is None:
        return "no price" if brief else unpriced_in_words(spent)
    if not spent.unpriced_tokens:
        return dollars(spent.cost_usd)
    return dollars(spent.cost_usd) + ("+" if brief else f" + {unpriced_in_words(spent)}")


def unpriced_in_words(spent: Spent) -> str:
    return f"{short_count(spent.unpriced_tokens)} tokens with no price"


def dollars(amount: float) -> str:
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def short_count(count: int) -> str:
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{letter}" if count < size * 999.5 else f"{count / size:,.0f}{letter}"
    return str(count)
