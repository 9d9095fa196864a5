import subprocess
import sys
from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices import data, types

from boards.usage.prices import list_cost
from compass.agent.usage.records import CONTEXT_STEPS, Tokens
from tests.usage.reports import SONNET

MILLION = 1_000_000
NOW = datetime(2026, 12, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("model", "tokens", "options", "cost"),
    [
        (SONNET, Tokens(input=MILLION), {}, 3),  # Many short prompts are not one long one.
        (SONNET, Tokens(input=MILLION), {"context_over": 199_999}, 3),
        (SONNET, Tokens(input=MILLION, output=MILLION), {"context_over": 200_000}, 6 + 22.5),
        (f"{SONNET}-20250929", Tokens(cache_read=MILLION, web_searches=100), {}, 0.3 + 1),
        (SONNET, Tokens(cache_write=MILLION, cache_write_1h=2 * MILLION), {}, 3.75 + 12),
        ("claude-opus-5", Tokens(output=MILLION), {}, 25),
        ("claude-opus-5", Tokens(output=MILLION), {"tier": "fast"}, 50),
        ("gemini-2.5-flash", Tokens(input=MILLION, cache_write_1h=MILLION), {}, 0.6),
        ("our-coder-32b", Tokens(input=MILLION), {}, None),
        ("claude-of-tomorrow", Tokens(input=MILLION), {}, None),
    ],
)
def test_list_prices(model, tokens, options, cost):
    assert list_cost(model, tokens, NOW, **options) == pytest.approx(cost)


def test_the_price_is_that_of_the_time_of_use():
    early = datetime(2026, 2, 20, tzinfo=UTC)
    assert [list_cost("claude-opus-4-6", Tokens(MILLION), at, context_over=200_000) for at in (early, NOW)] == [10, 5]


def test_requests_are_summed_apart_at_every_length_where_a_price_changes():
    models = [model for provider in data.providers for model in provider.models]
    dated = [each for model in models if isinstance(model.prices, list) for each in model.prices]
    variants = [each for model in models for each in model.price_variants or ()]
    prices = [each.prices for each in (*models, *dated, *variants) if isinstance(each.prices, types.ModelPrice)]
    rates = [rate for price in prices for rate in vars(price).values() if isinstance(rate, types.TieredPrices)]

    steps = {tier.start for rate in rates for tier in rate.tiers}

    assert {200_000} <= steps <= set(CONTEXT_STEPS), f"Add the steps of genai-prices {genai_prices.__version__}."


@pytest.mark.slow
def test_a_process_that_prices_nothing_loads_no_prices():
    script = "import sys, django; django.setup(); import compass.urls; sys.exit('genai_prices' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
