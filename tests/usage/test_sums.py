from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.utils import timezone

from boards.models import ModelPrice, ReportedTotals, Usage
from tests.factories import AgentFactory, UserFactory
from tests.forge.factories import grant, pull_request, subscribe
from tests.support.pruning import prune
from tests.support.threads import at_once
from tests.usage.reports import SONNET, costs, report

MILLION = 1_000_000


def focus_on(client, key, **fields):
    client.patch("boards/me", {"tasks": [{"key": key, "title": key.title(), **fields}], "focus": key})


def test_a_running_total_counts_once_however_it_is_repeated_overtaken_or_moved(api, user, agent):
    now, other = timezone.now(), AgentFactory(owner=user, handle="other")

    added = at_once(*[lambda: report(api(agent), at=now, input=MILLION)] * 3)
    report(api(agent), at=now, input=5)
    report(api(other), at=now, input=3 * MILLION, cache_write=100, cache_write_1h=100, cache_read=10, output=2)

    assert sorted(added) == [0, 0, MILLION]
    dearer, cheaper = api(user).get("usage")["results"]
    assert (cheaper["key"], cheaper["cost_usd"]) == ("mira", 3)
    counts = [dearer[f"{kind}_tokens"] for kind in ("input", "output", "cache_read", "cache_write")]
    assert (dearer["key"], counts) == ("other", [2 * MILLION, 2, 10, 200])


def test_usage_follows_the_focus_and_stays_with_a_task_that_gets_a_ref_moves_or_is_removed(api, user, agent, visitor):
    mira, heir, now = api(agent), AgentFactory(owner=user, handle="heir"), timezone.now()
    grant(user), pull_request(user.tenant, "acme/api#7")
    focus_on(mira, "store", primary_ref="acme/api#1")
    report(mira, at=now, input=MILLION)
    report(mira, conversation="old", input=5 * MILLION, earlier=True)
    api(user).post("agents/mira/hand-over", {"to": "heir"})
    focus_on(api(heir), "store", refs=["acme/api#7"])
    report(api(heir), conversation="next", input=MILLION)
    focus_on(mira, "store")
    report(mira, at=now, input=4 * MILLION)

    assert "$6.00</span> active" in visitor(user).get("/agents/heir").text
    api(heir).patch("boards/me", {"remove": ["store"]})

    rows = [
        (row["agent"], row["key"], row["title"], row["cost_usd"])
        for row in api(user).get("usage", group_by="task")["results"]
    ]
    assert rows[:2] == [("mira", None, None, 15), ("mira", "store", "Store", 9)]
    assert sorted(rows[2:]) == [("heir", "store", "Store", 3), ("mira", "store", "Store", 3)]
    assert costs(api(user), "ref") == {"acme/api#1": 6, "acme/api#7": 6}
    assert [row["task_id"] for row in api(user).get("usage", group_by="ref")["results"]] == [None, None]
    assert "$6.00" in visitor(user).get("/pull-requests/acme/api/7").text
    assert "$30.00</span> today" in visitor(user).get("/fleet?sort=cost").text


def test_a_teammate_gets_the_cost_of_a_ref_only_with_a_grant_and_only_while_the_fleet_is_shared(api, user, agent):
    teammate = UserFactory(tenant=user.tenant, handle="tom")
    subscribe(user.tenant, "acme/api"), grant(user), pull_request(user.tenant, "acme/api#7")
    focus_on(api(agent), "store", refs=["acme/api#7", "acme/api#8", "else/where#1"])
    report(api(agent), input=MILLION)
    api(user).put("me/teammates", {"users": ["tom"]})

    assert costs(api(teammate), "ref") == {"else/where#1": 3}
    grant(teammate)
    assert costs(api(teammate), "ref").keys() == {"acme/api#7", "acme/api#8", "else/where#1"}
    api(user).put("me/teammates", {"users": []})
    assert [costs(api(teammate), by) for by in ("agent", "task", "ref", "day", "model")] == [{}] * 5


@pytest.mark.parametrize(
    ("tz", "day", "first", "last"),
    [
        ("Europe/Berlin", "2026-10-25", "2026-10-24T22:00Z", "2026-10-25T22:59Z"),  # 25 hours
        ("America/New_York", "2026-03-08", "2026-03-08T05:00Z", "2026-03-09T03:59Z"),  # 23 hours
        ("CET", "2026-07-01", "2026-06-30T22:00Z", "2026-07-01T21:59Z"),
        ("Asia/Kathmandu", "2026-06-02", "2026-06-01T18:15Z", "2026-06-02T18:14Z"),
    ],
)
def test_a_day_is_the_viewers(api, user, agent, tz, day, first, last):
    first, last, minute = datetime.fromisoformat(first), datetime.fromisoformat(last), timedelta(minutes=1)
    with time_machine.travel(last + timedelta(days=1)):
        for at in (first - minute, first, last, last + minute):
            report(api(agent), at=at, input=MILLION)

        assert list(costs(api(user), "day", tz=tz).values()) == [3, 6, 3]
        assert costs(api(user), "day", tz=tz, since=day, until=day) == {day: 6}


def test_a_model_without_a_price_is_never_free_and_an_admin_can_price_it(api, user, agent, tenant_admin, visitor):
    admin, form = visitor(tenant_admin), "/admin/boards/modelprice/add/"
    report(api(agent), model="our-coder", input=MILLION, cache_read=MILLION, web_searches=1000)
    assert costs(api(user)) == {"mira": None}
    assert "2M tokens with no price" in visitor(user).get("/agents/mira").text
    report(api(agent), input=MILLION)
    [row] = api(user).get("usage")["results"]
    assert (row["cost_usd"], row["unpriced_tokens"]) == (3, 2 * MILLION)

    admin.post(form, {"model": " Our-Coder ", "input": "1", "output": "2", "web_searches": "5"})
    admin.post(form, {"model": SONNET, "input": "0", "output": "0"})
    assert "has a price already" in admin.post(form, {"model": "our-coder", "input": "9", "output": "9"}).text
    assert costs(api(user), "model") == {"our-coder": 7, SONNET: 0}

    admin.post(f"/admin/boards/modelprice/{ModelPrice.objects.get(model=SONNET).pk}/delete/", {"post": "yes"})
    assert costs(api(user)) == {"mira": 10}


def test_usage_goes_when_history_does_and_cannot_then_be_reported_again(api, tenant, user, agent, settings):
    old = timezone.now() - timedelta(days=10)
    report(api(agent), at=old, input=MILLION), report(api(agent), input=2 * MILLION)
    settings.HISTORY_DAYS = 5

    prune(tenant)

    assert report(api(agent), at=old, input=MILLION) == 0
    assert (costs(api(user)), Usage.objects.count(), ReportedTotals.objects.count()) == ({"mira": 6}, 1, 1)


def test_the_inbox_says_what_was_spent_during_an_absence(api, user, agent, visitor):
    person = visitor(user)
    person.get("/")
    report(api(agent), at=timezone.now() - timedelta(hours=1), input=5 * MILLION)

    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        report(api(agent), input=MILLION)
        assert "$3.00</span> spent" in person.get("/").text


def budget_items(client):
    return {item["agent"]: item for item in client.get("inbox")["results"] if item["kind"] == "budget"}


def test_passing_a_budget_makes_one_item_for_the_owners_day(api, user, agent):
    other, evening = AgentFactory(owner=user, handle="other"), datetime(2026, 10, 25, 22, 30, tzinfo=UTC)
    saved = api(user).put("me/budget", {"agent_daily_usd": "$6", "fleet_daily_usd": 10.5, "tz": "europe/berlin"})
    assert saved == api(user).get("me/budget") == {"agent_daily_usd": 6, "fleet_daily_usd": 10.5, "tz": "Europe/Berlin"}

    with time_machine.travel(evening) as clock:
        report(api(agent), at=evening - timedelta(hours=24, minutes=20), input=MILLION)  # The same, long, day.
        report(api(agent), input=MILLION)
        assert budget_items(api(user)) == {}
        report(api(agent), input=MILLION + 1)
        first = budget_items(api(user))["mira"]
        report(api(agent), input=MILLION + 2), report(api(other), conversation="d", input=2 * MILLION)
        items = budget_items(api(user))
        assert (items.keys(), items["mira"]) == ({"mira", ""}, first)
        assert items[""]["title"] == "Your fleet passed its daily budget of $10.50"

        api(user).post("inbox/dismiss", {"id": first["id"]})
        api(user).put("me/budget", {"agent_daily_usd": 6, "fleet_daily_usd": 50})
        assert budget_items(api(user)) == {}

        clock.shift(timedelta(hours=1))
        report(api(other), conversation="d", input=MILLION), report(api(agent), input=3 * MILLION)
        assert budget_items(api(user)).keys() == {"mira"}
        api(user).put("me/budget", {"agent_daily_usd": 2})
        assert budget_items(api(user)).keys() == {"mira", "other"}
        clock.shift(timedelta(hours=25))
        assert budget_items(api(user)) == {}


def test_a_budget_that_is_no_amount_is_refused_and_the_old_one_stays(api, user):
    api(user).put("me/budget", {"fleet_daily_usd": 5})

    for amount in (0, -1, "NaN", "ten", "$", "1.000,50", "7,5,0", "0,125", True, 1e300):
        assert api(user).refused("PUT", "me/budget", {"agent_daily_usd": amount})["field"] == "agent_daily_usd"

    assert api(user).get("me/budget")["fleet_daily_usd"] == 5


def test_an_amount_is_read_as_people_type_it(api, user):
    for typed, amount in {"7,50": 7.5, "$1,000": 1000, "1,250.75 usd": 1250.75, " .5 $": 0.5, "0.125": 0.125}.items():
        assert api(user).put("me/budget", {"agent_daily_usd": typed})["agent_daily_usd"] == amount
