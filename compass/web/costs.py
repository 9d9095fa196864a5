"""How the pages write a cost."""

from django.utils.html import format_html
from django.utils.safestring import SafeString

from boards.usage.amounts import cost_in_words, short_count, unpriced_in_words
from boards.usage.schemas import Spent


def cost(spent: Spent | None, *, brief: bool = False) -> SafeString:
    """With `brief`, for a narrow column, only the tooltip counts the tokens that have no price."""
    if spent is None:
        return SafeString()
    if spent.cost_usd is None:
        title = f"{unpriced_in_words(spent)}. A tenant admin can set one."
    else:
        title = f"An estimate at list prices, for {short_count(spent.tokens - spent.unpriced_tokens)} tokens"
        if spent.unpriced_tokens:
            title = f"{title}, and {unpriced_in_words(spent)}"
    return format_html('<span class="cost" title="{}">{}</span>', title, cost_in_words(spent, brief=brief))
