import pytest

from tests.asks.samples import answer, ask
from tests.forge.factories import grant, pull_request


@pytest.mark.parametrize("order", ["wait", "priority"])
def test_pages_give_each_item_once_although_earlier_ones_are_settled(api, tenant, user, agent, order):
    grant(user)
    pull_request(tenant, owner=agent)
    asks = [ask(api(agent), {"text": f"Question {number}?"}) for number in range(4)]
    whole = [item["id"] for item in api(user).get("inbox", order=order)["results"]]

    first = api(user).get("inbox", order=order, limit=2)
    answer(api(user), asks[0])
    rest = api(user).get("inbox", order=order, limit=3, cursor=first["next"])

    assert [item["id"] for item in first["results"] + rest["results"]] == whole
    assert (len(whole), rest["next"]) == (5, None)
