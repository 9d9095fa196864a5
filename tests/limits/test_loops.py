"""One credential that creates something again and again."""

import itertools
import zlib
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
from redis import RedisError

from boards.usage import services as usage
from compass.accounts import throttling, tokens
from compass.accounts.models import Channel, Token
from compass.core import redis
from compass.core.tenancy import tenant_scope
from compass.harness import subagents, timeouts
from compass.harness.events import Ended, Started
from compass.harness.models import Conversation
from tests.agent.test_bridge import INITIALIZE, Client
from tests.factories import write_board
from tests.support.clients import Api
from tests.usage.reports import report


@pytest.fixture
def clock(time_machine, request):
    """Twenty past an hour that is this test's alone."""
    hours = zlib.crc32(request.node.name.encode()) % 50_000
    time_machine.move_to(datetime(2041, 1, 1, 0, 20, tzinfo=UTC) + timedelta(hours=hours), tick=False)
    return time_machine


def new_key(user):
    with tenant_scope(user.tenant_id):
        return Api(tokens.issue(user, Token.Kind.ENROLMENT))


def test_a_key_enrols_so_many_an_hour_and_other_keys_go_on(settings, clock, user):
    assert settings.NEW_AGENTS_PER_HOUR == 300
    settings.NEW_AGENTS_PER_HOUR = 2
    key, retry = new_key(user), {"headers": {"Idempotency-Key": "a"}}
    key.refused("POST", "enrol", {"name": "w", "parent": "nobody"})  # Neither this nor a retry counts.
    first = key.post("enrol", {"name": "w"}, **retry)
    key.post("enrol", {"name": "w"}, **retry), key.post("enrol", {"name": "w"})

    refusal = key.send("POST", "enrol", {"name": "w"})
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "2400")
    assert refusal.json()["detail"] == (
        "The limit is 2 new agents an hour for one key. Try again in 40 min. "
        "If this is no loop, whoever runs Compass can raise COMPASS_NEW_AGENTS_PER_HOUR."
    )
    assert key.post("enrol", {"name": "w"}, **retry) == first
    assert Api(first["token"]).get("me")["handle"] == "w"
    assert new_key(user).post("enrol", {"name": "w"})["handle"] == "w-3"
    clock.shift(2400)
    assert key.post("enrol", {"name": "w"})["handle"] == "w-4"


def test_raising_the_limit_lets_a_refused_loop_go_on_at_once(settings, clock, user):
    settings.NEW_AGENTS_PER_HOUR, key = 1, new_key(user)
    assert [key.send("POST", "enrol", {"name": "w"}).status_code for _ in range(5)] == [201, 429, 429, 429, 429]
    settings.NEW_AGENTS_PER_HOUR = 2
    assert [key.send("POST", "enrol", {"name": "w"}).status_code for _ in range(2)] == [201, 429]


def test_the_count_is_shared_between_processes_and_holds_without_redis(settings, clock, user):
    settings.NEW_AGENTS_PER_HOUR, key, other = 1, new_key(user), new_key(user)
    key.post("enrol", {"name": "w"})
    throttling._hourly_tallies.cache_clear()
    key.refused("POST", "enrol", {"name": "w"})
    with mock.patch.object(redis.client(), "incrby", side_effect=RedisError):
        assert [other.send("POST", "enrol", {"name": "w"}).status_code for _ in range(2)] == [201, 429]


def test_compass_agent_says_why_it_has_no_agent_and_joins_later(machine, server, user, enrolment_key):
    with tenant_scope(user.tenant_id):
        key = tokens.authenticate(enrolment_key)
        counters = [throttling._counter(key, "agents", hour) for hour in hours_now()]
    redis.client().mset(dict.fromkeys(counters, 300))
    machine.connect("codex", server.url, enrolment_key)
    folder = machine.worktree("late")

    with machine.start("mcp", cwd=folder) as process:
        bridge = Client(process)
        bridge.ask("initialize", INITIALIZE)
        assert bridge.ask("tools/list")["result"] == {"tools": []}
        assert "no board. Tell your user: The limit is 300" in str(machine.hook("codex", "SessionStart", cwd=folder))
        assert "The limit is 300 new agents an hour for one key" in machine.run("status", cwd=folder).stdout
        redis.client().delete(*counters)
        assert bridge.read()["method"] == "notifications/tools/list_changed"
    assert "Agent   @late" in machine.run("status", cwd=folder).stdout


def hours_now():
    """The next one too, in case it begins during the test."""
    hour = int(datetime.now(UTC).timestamp()) // 3600
    return hour, hour + 1


def test_the_limit_of_a_key_does_not_hold_up_its_user(settings, api, user):
    settings.NEW_AGENTS_PER_HOUR = 1
    assert [api(user).send("POST", "agents", {"handle": f"n{number}"}).status_code for number in range(2)] == [201, 201]


def test_new_usage_totals_are_limited_but_known_ones_still_grow(monkeypatch, clock, api, agent):
    monkeypatch.setattr(usage, "NEW_TOTALS_PER_HOUR", 2)
    report(api(agent), input=1), report(api(agent), model="other", input=1)
    with pytest.raises(AssertionError, match="2 new usage totals an hour"):
        report(api(agent), conversation="d", input=1)
    assert report(api(agent), input=5) == 4


def test_usage_comes_in_pages(api, user, agent):
    for key in "abcde":
        write_board(agent, tasks=[{"key": key, "title": key}], focus=key)
        report(api(agent), conversation=key, input=1000)
    pages = [api(user).get("usage", group_by="task", limit=2)]
    while pages[-1]["next"]:
        pages.append(api(user).get("usage", group_by="task", limit=2, cursor=pages[-1]["next"]))
    assert [[row["key"] for row in page["results"]] for page in pages] == [["a", "b"], ["c", "d"], ["e"]]
    assert api(user).refused("GET", "usage?cursor=LTE")["field"] == "cursor"  # It holds -1.


def test_the_longest_silent_conversations_are_closed_and_can_carry_on(monkeypatch, conversation):
    def live():
        return set(Conversation.objects.filter(live=True).values_list("session_id", flat=True))

    for name in "abcde":
        conversation(session_id=name).send("SessionStart")
    monkeypatch.setattr(timeouts, "MOST_LIVE", 3)
    conversation(session_id="f").send("SessionStart")
    assert live() == {"d", "e", "f"}
    conversation(session_id="a").send("UserPromptSubmit")
    assert live() == {"e", "f", "a"}


def test_a_conversation_follows_so_many_running_subagents():
    ledger, ids = subagents.Ledger(), map(str, itertools.count())
    for _ in range(250):
        ledger = ledger.record(Started(id=next(ids), agent="Explore"), focus=None)
    assert len(ledger.subagents) == 200
    ledger = ledger.record(Ended(id="0", agent="Explore", status="completed"), focus=None)
    assert ledger.record(Started(id="new", agent="Explore"), focus=None).running[-1].id == "new"


def test_the_sidebar_has_the_first_hundred_of_anyones_open_channels(visitor, user, colleague):
    Channel.objects.bulk_create(Channel(name=f"open-{number}", open=True, creator=colleague) for number in range(150))
    person = visitor(user)
    assert person.get("/fleet").text.count('href="/channels/open-') == 100
    assert 'href="/channels/open-99"' in person.get("/channels").text
