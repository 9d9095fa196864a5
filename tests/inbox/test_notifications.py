from datetime import UTC, datetime, time

import pytest

from compass.inbox import tasks
from compass.inbox.models import Destination
from compass.inbox.schemas import Kind
from tests.approvals.hooks import command
from tests.factories import AgentFactory, write_board
from tests.inbox.test_items import waits
from tests.support.tasks import run, run_held


def block(user, reason):
    write_board(AgentFactory(owner=user), halt={"kind": "blocked", "reason": reason})


def test_each_new_item_is_sent_once_in_at_most_one_message_a_minute(after, visitor, user, receiver):
    block(user, "old")
    visitor(user).post("/do/destinations", {"url": f"{receiver.url}/a"})
    block(user, "first")
    after(1)
    block(user, "second"), block(user, "<!channel> @everyone")
    after(30)
    assert len(receiver.received) == 1
    after(31), after(61)
    (_, one), (_, two) = receiver.received
    assert ["old" in one, "first" in one, "first" in two, "second" in two] == [False, True, False, True]
    assert "<!channel>" not in two
    assert "@everyone" not in two
    assert "/#halt-" in two.splitlines()[-1]


def test_a_failing_address_stops_no_other_and_catches_up(after, visitor, user, receiver):
    person = visitor(user)
    for path in ("/broken", "/sound"):
        person.post("/do/destinations", {"url": receiver.url + path})
    receiver.broken = {"/broken"}
    block(user, "stuck")
    after(1)
    assert [path for path, _ in receiver.received] == ["/sound"]
    assert "not delivered" in person.get("/settings/notifications").text
    receiver.broken = set()
    after(61)
    assert [path for path, _ in receiver.received] == ["/sound", "/broken"]


def test_a_test_is_sent_unless_the_scheme_has_been_withdrawn(visitor, user, receiver, settings):
    person = visitor(user)
    person.post("/do/destinations", {"url": f"{receiver.url}/a"})
    person.post(f"/do/destinations/{Destination.objects.get().pk}")
    run_held()
    settings.NOTIFY_SCHEMES = []
    run(tasks.send_test, user.tenant_id, Destination.objects.get().pk)
    assert len(receiver.received) == 1


def test_a_resting_item_is_not_sent_and_one_that_returns_is_not_sent_again(after, api, visitor, user, receiver):
    visitor(user).post("/do/destinations", {"url": receiver.url})
    block(user, "told")
    after(1)
    block(user, "untold")
    ids = [item["id"] for item in api(user).get("inbox")["results"]]
    api(user).post("inbox/snooze", {"id": ids, "until": "2030-01-02T00:00:00Z"})
    after(61)
    assert len(receiver.received) == 1
    after(2 * 24 * 3600)
    assert [message.splitlines()[0].endswith("untold") for _, message in receiver.received] == [False, True]
    assert len(receiver.received[1][1].splitlines()) == 2


def test_the_link_to_a_folded_item_unfolds_it(after, visitor, user, agent, receiver):
    waits(agent, *({"what": what} for what in "ABC"))
    visitor(user).post("/do/destinations", {"url": receiver.url})
    waits(agent, *({"what": what} for what in "ABCD"))
    after(1)
    assert "/?unfold=mira#waiting-" in receiver.received[0][1]


def test_a_prompt_is_announced_without_what_it_asks(after, visitor, user, receiver, prompted):
    visitor(user).post("/do/destinations", {"url": f"{receiver.url}/a"})
    prompted(command("deploy --key hunter2"))
    after(1)

    [(_, message)] = receiver.received
    assert ("mira, permission: Run a command" in message, "hunter2" in message) == (True, False)


def test_a_prompt_that_can_be_decided_does_not_wait_for_the_minute(after, visitor, user, receiver, prompted):
    visitor(user).post("/do/destinations", {"url": receiver.url})
    block(user, "first")
    after(1), after(5)
    prompted()
    run_held()
    assert "permission" in receiver.received[1][1]


def test_a_destination_gets_only_its_kinds_and_another_still_gets_all(after, visitor, user, agent, receiver):
    person = visitor(user)
    for path in ("/some", "/all"):
        person.post("/do/destinations", {"url": receiver.url + path})
    person.post(f"/do/destinations/{Destination.objects.earliest('pk').pk}/preferences", {"kinds": ["ask", "waiting"]})
    block(user, "stuck"), waits(agent, {"what": "a key"})
    after(1)
    got = {path: ("stuck" in message, "a key" in message) for path, message in receiver.received}
    assert got == {"/some": (False, True), "/all": (True, True)}
    assert "2 of " in person.get("/settings/notifications").text


def test_what_still_waits_is_sent_when_quiet_hours_end(after, visitor, user, agent, receiver):
    person = visitor(user)
    person.post("/do/destinations", {"url": receiver.url})
    person.cookies["compass_tz"] = "Asia%2FTokyo"  # It is nine in the morning there.
    hours = {"kinds": list(Kind), "quiet_hours_start": "22:00", "quiet_hours_end": "09:30"}
    person.post(f"/do/destinations/{Destination.objects.get().pk}/preferences", hours)
    block(user, "still"), waits(agent, {"what": "settled"})
    after(29 * 60)
    assert (receiver.received, "quiet now" in person.get("/settings/notifications").text) == ([], True)
    waits(agent)
    after(61)
    [(_, message)] = receiver.received
    assert ("still" in message, "settled" in message) == (True, False)


@pytest.mark.parametrize(
    ("start", "end", "utc", "quiet"),
    [
        (time(22), time(7), "2030-01-10 20:59", False),
        (time(22), time(7), "2030-01-10 21:00", True),
        (time(22), time(7), "2030-01-11 05:59", True),
        (time(22), time(7), "2030-01-11 06:00", False),
        (time(0), time(7), "2030-01-10 23:00", True),
        (time(22), time(0), "2030-01-10 23:00", False),
        (time(22), time(7), "2030-03-31 05:00", False),  # The clocks went forward in the night.
        (time(22), time(2, 30), "2030-03-31 01:00", False),  # They skipped its end.
        (time(22), time(7), "2030-10-27 05:59", True),  # They went back.
        (time(22), time(7), "2030-10-27 06:00", False),
    ],
)
def test_quiet_hours_follow_the_clock_on_the_wall(start, end, utc, quiet):
    destination = Destination(quiet_hours_start=start, quiet_hours_end=end, time_zone="Europe/Berlin")
    assert destination.has_quiet_hours_at(datetime.fromisoformat(utc).replace(tzinfo=UTC)) is quiet


def test_preferences_that_make_no_sense_are_refused_with_the_cause(visitor, user, receiver):
    person = visitor(user)
    person.post("/do/destinations", {"url": receiver.url})
    path = f"/do/destinations/{Destination.objects.get().pk}/preferences"
    for form, cause in [
        ({"quiet_hours_start": "00:00"}, "both a start and an end"),
        ({"quiet_hours_start": "08:00", "quiet_hours_end": "08:00"}, "cannot end when they start"),
        ({"time_zone": "Mars"}, "such as Europe/Berlin"),
        ({"kinds": "gossip"}, "gossip"),
    ]:
        assert cause in person.post(path, form).text
    assert Destination.objects.get().muted_kinds == []
    person.post(path, {"time_zone": " america/new york "})
    assert Destination.objects.get().time_zone == "America/New_York"
