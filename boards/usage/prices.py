"""What tokens cost: at the list prices that `genai-prices` ships with, or at a tenant admin's."""

from datetime import datetime

from django.db.models import Case, Expression, F, FloatField, When
from django.db.models.functions import Coalesce

from compass.agent.usage.records import Tokens


def list_cost(model: str, tokens: Tokens, at: datetime, *, context_over: int = 0, tier: str = "") -> float | None:
    """Prices the sum of some requests, each with a prompt of just over `context_over`. None if there is no price."""
    # Only a process that prices something pays for loading them. Nothing here fetches newer ones.
    import genai_prices
    from genai_prices import types

    context = {"speed": tier, "service_tier": tier} if tier else None
    try:
        found = genai_prices.calc_price(genai_prices.Usage(), model, genai_request_timestamp=at, price_context=context)
    except LookupError:
        return None
    # The library would take the sum for one long prompt, so each price's step is chosen here.
    rates = {name: rate for name, rate in vars(found.model_price).items() if rate is not None}
    for name, rate in rates.items():
        if isinstance(rate, types.TieredPrices):
            rates[name] = next((step.price for step in reversed(rate.tiers) if context_over >= step.start), rate.base)
    if not rates:
        return None
    usage = genai_prices.Usage(
        input_tokens=tokens.prompt,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write + tokens.cache_write_1h,
        cache_write_1h_tokens=tokens.cache_write_1h,
        web_searches=tokens.web_searches,
    )
    return float(types.ModelPrice(**rates).calc_price(usage)["total_price"])


def cost_of_usage() -> Expression:
    """Returns the cost of a `Usage` row as it stands now. It is null where there is no price."""
    per_million = (
        F("input") * F("price__input")
        + F("output") * F("price__output")
        + F("cache_read") * Coalesce("price__cache_read", "price__input")
        + F("cache_write") * Coalesce("price__cache_write", "price__input")
        + F("cache_write_1h") * Coalesce("price__cache_write_1h", "price__cache_write", "price__input")
        + F("web_searches") * (Coalesce("price__web_searches", 0.0) * 1000)
    )
    overridden = When(price__input__isnull=False, then=per_million / 1e6)
    return Case(overridden, default=F("list_usd"), output_field=FloatField())
