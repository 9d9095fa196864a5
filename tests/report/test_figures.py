import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from boards.models import ModelPrice
from boards.report import selectors
from compass.accounts.models import Account, Teammate
from forge.models import Grant
from tests.asks.samples import answer, ask
from tests.factories import AgentFactory, ChannelFactory, UserFactory, write_board
from tests.forge.factories import grant, issue, pull_request
from tests.report.entries import done, merged, waited
from tests.support.queries import recorded_queries
from tests.usage.reports import SONNET, report

HOUR = 3600


@pytest.fixture
def later(time_machine):
    """Stops the clock at noon on Monday 7 January 2030, and then lets that many hours pass."""
    time_machine.move_to("2030-01-07T12:00Z", tick=False)
    return lambda hours: time_machine.shift(timedelta(hours=hours))


def hours_waited(figures):
    return {party: seconds / HOUR for party, seconds in figures["waited_seconds"].items() if seconds}


def test_a_task_is_followed_from_its_start_to_its_merge_which_counts_once(api, tenant, user, agent, later):
    grant(user), grant(user, "ENG"), issue(tenant, title="Close the books")
    helper, task = AgentFactory(owner=user), {"key": "a", "title": "Lock the period", "primary_ref": "ENG-12"}
    write_board(agent, tasks=[task], focus="a")
    report(api(agent), output=100_000)
    asked = ask(api(agent))
    later(1), answer(api(user), asked)
    write_board(agent, tasks=[{"key": "a", "refs": ["acme/api#7"]}])
    write_board(helper, tasks=[task | {"refs": ["acme/api#7"]}], focus="a")
    report(api(helper), conversation="other", output=200_000)
    pull_request(tenant, gate="checks_pending", owner=agent)
    later(2), pull_request(tenant, gate="awaiting_review")
    later(11), pull_request(tenant, gate="merged", title="Lock it")
    for state in ("done", "active", "done"):
        later(0.1), write_board(agent, tasks=[{"key": "a", "state": state}])
    later(1)

    found = api(user).get("report", since="2030-01-07")
    totals, (work,) = found["totals"], found["issues"]
    assert (totals["merged"], totals["finished"], totals["median_seconds_to_merge"]) == (1, 1, 14 * HOUR)
    assert [hours_waited(day) for day in found["days"]] == [{"people": 10, "ci": 2}, {"people": 2}]
    assert [(row["agent"], row["merged"], row["spent"]["cost_usd"]) for row in found["agents"]] == [
        (agent.handle, 1, 1.5),
        (helper.handle, 0, 3),
    ]
    assert (work["ref"], work["title"], work["agents"]) == ("ENG-12", "Close the books", [agent.handle])
    assert (work["finished"], work["merged"], work["spent"]["cost_usd"]) == (1, 1, 4.5)
    assert [(each["ref"], each["title"]) for each in work["pull_requests"]] == [("acme/api#7", "Lock it")]
    assert found["left_out"] == []

    Grant.objects.all().delete()
    found = api(user).get("report", since="2030-01-07")
    assert (found["totals"]["merged"], hours_waited(found["totals"])) == (0, {"people": 1})
    assert [(each["title"], each["pull_requests"]) for each in found["issues"]] == [("Lock the period", [])]


@pytest.mark.parametrize(("refs", "row"), [(["ENG-12", "acme/api#7"], "ENG-12"), (["acme/api#7"], "acme/api#7")])
def test_a_merge_goes_with_a_task_that_names_it_only_afterwards(api, tenant, user, agent, later, refs, row):
    grant(user), pull_request(tenant, gate="checks_pending", owner=agent)
    write_board(agent, tasks=[{"key": "a", "title": "Lock the period"}], focus="a")
    report(api(agent), output=100_000)
    later(1), pull_request(tenant, gate="merged")
    later(1), write_board(agent, tasks=[{"key": "a", "state": "done", "refs": refs}])
    later(1)

    (work,) = api(user).get("report")["issues"]
    assert (work["ref"], work["merged"], work["finished"], work["spent"]["cost_usd"]) == (row, 1, 1, 1.5)


def test_work_without_an_issue_stands_for_itself_and_a_task_goes_with_its_pull_request(api, user, agent, later):
    done(agent, "2030-01-07T01:00Z", "No ref")
    done(agent, "2030-01-07T02:00Z", "Its first ref is the pull request", "acme/api#1")
    merged(agent, "2030-01-07T03:00Z", "acme/api#1", task_ref="ENG-1")
    merged(agent, "2030-01-07T04:00Z", "acme/api#2", started="2030-01-07T05:00Z")
    found = api(user).get("report")
    rows = [(each["ref"], each["merged"], each["finished"]) for each in found["issues"]]
    assert rows == [("ENG-1", 1, 1), ("acme/api#2", 1, 0), (None, 0, 1)]
    assert found["totals"]["median_seconds_to_merge"] is None


@pytest.mark.parametrize(
    ("tz", "day", "length"),
    [
        ("Europe/Berlin", "2029-03-25", 23),
        ("Europe/Berlin", "2029-10-28", 25),
        ("America/Havana", "2029-03-11", 23),  # It has no midnight.
        ("America/Havana", "2029-11-04", 25),  # It has two.
        ("Australia/Lord_Howe", "2029-10-07", 23.5),
        ("Asia/Kathmandu", "2029-10-07", 24),
    ],
)
def test_a_day_runs_from_one_local_midnight_to_the_next(api, user, agent, later, tz, day, length):
    start = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(tz)).astimezone(UTC)
    end, tick = start + timedelta(hours=length), timedelta(microseconds=1)
    waited(agent, start - timedelta(days=9), end + timedelta(days=9))
    for number, at in enumerate([start - tick, start, end - tick, end]):
        done(agent, at), merged(agent, at)
        report(api(agent), conversation=str(number), at=at, output=100_000)

    def days(**period):
        rows = api(user).get("report", tz=tz, **period)["days"]
        return [(row["merged"], row["finished"], row["spent"]["cost_usd"], hours_waited(row)["people"]) for row in rows]

    assert days(since=day, until=day) == [(2, 2, 3, length)]
    first, last = (str(datetime.fromisoformat(day).date() + timedelta(days=step)) for step in (-1, 1))
    assert days(since=first, until=last) == [(1, 1, 1.5, 24), (2, 2, 3, length), (1, 1, 1.5, 24)]


def test_waits_count_each_hour_once_as_a_count_hour_by_hour_does(api, user, later):
    chance, start, held = random.Random(1), datetime(2030, 1, 1, tzinfo=UTC), set()
    for agent in [AgentFactory(owner=user) for _ in range(3)]:
        for _ in range(25):
            party, first = chance.choice(["people", "ci", "agents"]), chance.randrange(-20, 110)
            last, is_copy = first + chance.choice([-1, 0, 1, 2, 5, 30]), chance.random() < 0.1
            waited(agent, *(start + timedelta(hours=each) for each in (first, last)), party, is_copy=is_copy)
            held |= {(agent.handle, party, hour) for hour in range(first, last) if 5 <= hour < 90 and not is_copy}
    found = api(user).get("report", since="2030-01-01T05:00Z", until="2030-01-04T18:00Z")
    assert hours_waited(found["totals"]) == Counter(party for _, party, _ in held)
    for row in found["agents"]:
        assert hours_waited(row) == Counter(party for handle, party, _ in held if handle == row["agent"])
    by_day = [Counter(party for _, party, hour in held if hour // 24 == day) for day in range(4)]
    assert list(map(hours_waited, found["days"])) == by_day


@pytest.mark.parametrize("kind", ["wait", "halt", "ask", "own pull request", "named pull request"])
def test_an_open_wait_counts_up_to_the_end_of_the_period_and_the_same_once_it_ends(
    api, tenant, user, agent, later, kind
):
    grant(user)
    task = {"key": "a", "title": "Lock it"}
    match kind:
        case "wait":
            write_board(agent, tasks=[task | {"waiting": [{"on": "operator", "what": "a key"}]}])
        case "halt":
            write_board(agent, halt={"kind": "awaiting_user", "reason": "Which?"})
        case "ask":
            asked = ask(api(agent))
        case "own pull request":
            pull_request(tenant, owner=agent)
        case "named pull request":
            pull_request(tenant)
            write_board(agent, tasks=[task | {"refs": ["acme/api#7"]}])
    waited(agent, "2030-01-07T11:00Z", "2030-01-07T13:00Z")
    later(15)

    def hours():
        periods = [{"since": "2030-01-07"}, {"until": "2030-01-07"}, {"since": "2h"}, {"until": "2030-01-06"}]
        return [hours_waited(api(user).get("report", **period)["totals"]).get("people") for period in periods]

    assert hours() == [16, 13, 2, None]
    write_board(agent, clear_halt=True), pull_request(tenant, gate="closed")
    write_board(agent, tasks=[task | {"waiting": []}])
    if kind == "ask":
        answer(api(user), asked)
    assert hours() == [16, 13, 2, None]


def test_what_a_dormant_agent_left_waiting_does_not_count(api, user, agent, later):
    write_board(agent, halt={"kind": "awaiting_user", "reason": "Which?"})
    later(5)
    Account.objects.filter(pk=agent.pk).update(dormant_since=timezone.now())
    assert api(user).get("report")["agents"] == []


def test_a_teammate_gets_only_what_they_may_read_and_can_keep_to_their_own_agents(api, tenant, user, agent, later):
    teammate = UserFactory(tenant=tenant)
    Teammate.objects.create(owner=user, user=teammate)
    done(agent, "2030-01-07T01:00Z"), done(own := AgentFactory(owner=teammate), "2030-01-07T01:00Z")
    waited(agent, "2030-01-07T01:00Z", "2030-01-07T02:00Z", only_for=user)
    waited(
        agent,
        "2030-01-07T02:00Z",
        "2030-01-07T04:00Z",
        channel=ChannelFactory(creator=user, members=[agent], open=False),
    )

    def agents(viewer, **query):
        return {row["agent"]: hours_waited(row) for row in api(viewer).get("report", **query)["agents"]}

    assert agents(user) == {agent.handle: {"people": 3}}
    assert agents(teammate) == {agent.handle: {}, own.handle: {}}
    assert agents(teammate, scope="mine") == {own.handle: {}}
    assert agents(teammate, agent=f"@{agent.handle.upper()}") == {agent.handle: {}}


@pytest.mark.parametrize("few", [0, 50])
def test_the_usage_of_an_agent_out_of_sight_is_in_no_sum(api, tenant, user, agent, later, monkeypatch, few):
    monkeypatch.setattr(selectors, "_FEW_AGENTS", few)
    report(api(agent), output=100_000), report(api(AgentFactory(owner=UserFactory(tenant=tenant))), output=100_000)
    later(1)
    found = api(user).get("report", since="today")
    rows = [found["totals"], *found["days"], *found["agents"], *found["models"]]
    assert [row["spent"]["cost_usd"] for row in rows] == [1.5] * 4


def test_a_model_without_a_price_costs_null_until_an_admin_gives_one(api, user, agent, later):
    report(api(agent), model="our-coder", output=1_000_000), report(api(agent), output=100_000)
    later(1)

    def costs():
        found = api(user).get("report")
        spent = found["totals"]["spent"]
        return [(row["model"], row["spent"]["cost_usd"]) for row in found["models"]], spent["unpriced_tokens"]

    assert costs() == ([(SONNET, 1.5), ("our-coder", None)], 1_000_000)
    ModelPrice.objects.create(model="our-coder", input=1, output=2)
    assert costs() == ([("our-coder", 2), (SONNET, 1.5)], 0)


def test_limits_cut_the_lists_and_say_so_but_not_the_totals(api, user, later, monkeypatch):
    monkeypatch.setattr(selectors, "MOST_RESULTS", 2), monkeypatch.setattr(selectors, "MOST_AGENTS", 1)
    for hour in (1, 2, 3):
        done(AgentFactory(owner=user), f"2030-01-07T0{hour}:00Z", f"Task {hour}")
    found = api(user).get("report", since="1999-01-01", until="2040-01-01")
    assert (found["totals"]["finished"], found["totals"]["agents"], len(found["agents"])) == (3, 3, 1)
    assert ([each["title"] for each in found["issues"]], len(found["days"])) == (["Task 3", "Task 2"], 401)
    assert [sentence.partition(",")[0].partition(".")[0] for sentence in found["left_out"]] == [
        "History is kept for 400 days",
        "Issues are listed for the latest 2 of 3 finished tasks and merges",
        "Only the first 1 of 3 agents are listed",
    ]


@pytest.mark.parametrize("period", [{"since": "2031-01-01"}, {"until": "1970-01-02"}, {"since": "1h", "until": "1h"}])
def test_a_period_with_no_time_in_it_is_an_empty_report(api, visitor, user, agent, later, period):
    assert api(user).get("report", **period)["days"] == []
    assert "Nothing in this period" in visitor(user).get("/report", **period).text


def test_the_number_of_queries_does_not_grow_with_the_fleet_or_the_days(api, tenant, user, later):
    grant(user)
    counts = []
    for number, since in enumerate(("2d", "9d", "90d"), 1):
        agent, ref = AgentFactory(owner=user), f"acme/api#{number}"
        pull_request(tenant, ref)
        write_board(
            agent, tasks=[{"key": "a", "title": "A", "refs": [ref], "waiting": [{"on": "operator", "what": "a"}]}]
        )
        done(agent, "2030-01-07T01:00Z", ref=f"ENG-{number}"), merged(agent, "2030-01-07T01:00Z")
        api(user).get("me")
        with recorded_queries() as queries:
            api(user).get("report", since=since)
        counts.append(len(queries))
    assert len(set(counts)) == 1
