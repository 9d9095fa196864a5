from datetime import timedelta

import pytest
from django.utils import timezone

from compass.accounts.models import Account
from compass.inbox import notifications, reports, tasks
from compass.inbox.models import Destination, ReportSchedule
from tests.report.entries import done
from tests.support.tasks import run, run_held
from tests.support.threads import at_once


class Subscriber:
    """A user in Berlin, where the clocks go forward on Sunday 31 March 2030 and back on 27 October."""

    def __init__(self, user, visitor, receiver, time_machine):
        self.user, self.visitor, self.receiver, self.clock = user, visitor, receiver, time_machine

    def subscribes(self, every, at, zone="Europe/Berlin"):
        self.clock.move_to(at, tick=False)
        person = self.visitor(self.user)
        if not Destination.objects.exists():
            person.post("/do/destinations", {"url": f"{self.receiver.url}/a"})
        self.destination_id = Destination.objects.get().pk
        person.cookies.set("compass_tz", zone)
        person.post(f"/do/report-copies/{self.destination_id}", {"every": every}).raise_for_status()

    def gets(self, at):
        """Has two workers take it up at once, and returns the titles of the work in each message."""
        self.clock.move_to(at, tick=False)
        self.receiver.received.clear()
        if reports.due():
            assert at_once(*[lambda: tasks.send_report(self.user.tenant_id, self.destination_id)] * 2) == [None, None]
        messages = [message.splitlines() for _, message in self.receiver.received]
        return [[line[2:] for line in lines if line.startswith("•")] for lines in messages]


@pytest.fixture
def person(user, visitor, receiver, time_machine):
    return Subscriber(user, visitor, receiver, time_machine)


@pytest.mark.parametrize(
    ("saturday", "sunday", "monday", "before", "after"),
    [
        ("2030-03-30", "2030-03-31", "2030-04-01", "+01", "+02"),
        ("2030-10-26", "2030-10-27", "2030-10-28", "+02", "+01"),
    ],
)
def test_a_daily_copy_comes_once_at_eight_across_a_change_of_clocks(
    person, agent, saturday, sunday, monday, before, after
):
    person.subscribes("day", f"{saturday}T15:00{before}")
    done(agent, f"{saturday}T23:59{before}", "Saturday"), done(agent, f"{monday}T00:00{after}", "Monday")
    done(agent, f"{sunday}T00:00{before}", "First"), done(agent, f"{sunday}T23:59{after}", "Last")
    assert person.gets(f"{sunday}T07:59{after}") == []
    assert person.gets(f"{sunday}T08:00{after}") == [["Saturday"]]
    assert person.gets(f"{sunday}T08:01{after}") == person.gets(f"{monday}T07:59{after}") == []
    assert person.gets(f"{monday}T08:00{after}") == [["Last", "First"]]


def test_the_sweep_sends_a_weekly_copy_on_monday_with_inert_titles_and_a_link(person, agent, tenant, time_machine):
    person.subscribes("week", "2030-01-09T15:00+01")
    done(agent, "2030-01-06T12:00Z", "Too early"), done(agent, "2030-01-07T12:00Z", "<!channel> @everyone [a](b)\nc")
    assert person.gets("2030-01-13T12:00+01") == []
    time_machine.move_to("2030-01-14T08:00+01")
    for _ in range(2):
        run(tasks.queue_reports, tenant.pk)
    run_held()
    ((_, message),) = person.receiver.received
    totals, work, link = message.splitlines()
    assert totals == "0 pull requests merged and 1 task finished."
    assert work == "• \u2039!channel\u203a @\u2060everyone [a]\u2060(b) c"
    assert link.endswith("/report?since=2030-01-07&until=2030-01-13&tz=Europe%2FBerlin&scope=all")


def test_after_downtime_one_copy_covers_all_the_missed_days_and_not_at_night(person, agent):
    person.subscribes("day", "2030-01-07T15:00+01")
    done(agent, "2030-01-07T16:00Z", "Monday"), done(agent, "2030-01-10T16:00Z", "Thursday")
    assert person.gets("2030-01-11T23:00+01") == person.gets("2030-01-12T03:00+01") == []
    assert person.gets("2030-01-12T10:30+01") == [["Thursday", "Monday"]]
    assert person.gets("2030-01-12T10:31+01") == []
    assert person.gets("2030-01-13T08:00+01") == []  # Nothing happened on Saturday.


def test_it_waits_for_the_end_of_quiet_hours(person, agent):
    person.subscribes("day", "2030-01-07T15:00+01")
    Destination.objects.update(quiet_hours_start="23:00", quiet_hours_end="09:30", time_zone="Europe/Berlin")
    done(agent, "2030-01-07T16:00Z", "Monday")
    assert person.gets("2030-01-08T09:29+01") == []
    assert person.gets("2030-01-08T09:30+01") == [["Monday"]]


def test_a_failure_is_tried_again_a_few_times_and_then_goes_with_the_next_copy(person, agent):
    person.subscribes("day", "2030-01-07T15:00+01")
    done(agent, "2030-01-07T16:00Z", "Monday"), done(agent, "2030-01-08T16:00Z", "Tuesday")
    person.receiver.broken.add("/a")
    pauses = []
    for _ in range(4):
        person.gets(ReportSchedule.objects.get().due_at)
        pauses.append((ReportSchedule.objects.get().due_at - timezone.now()) / timedelta(minutes=1))
    assert pauses == [5, 30, 180, 24 * 60 - 215]
    person.receiver.broken.clear()
    assert person.gets("2030-01-09T08:00+01") == [["Tuesday", "Monday"]]
    assert ReportSchedule.objects.get().failures == 0


@pytest.mark.parametrize("dies", ["before sending", "after sending"])
def test_a_worker_that_dies_neither_loses_nor_repeats_it(person, agent, tenant, time_machine, monkeypatch, dies):
    person.subscribes("day", "2030-01-07T15:00+01")
    done(agent, "2030-01-07T16:00Z", "Monday")
    module, name = (reports.selectors, "report") if dies == "before sending" else (notifications, "send")
    step = getattr(module, name)

    def and_die(*arguments, **named):
        step(*arguments, **named)
        raise ChildProcessError

    time_machine.move_to("2030-01-08T08:00+01")
    with monkeypatch.context() as patch, pytest.raises(ChildProcessError):  # noqa: PT012
        patch.setattr(module, name, and_die)
        run(tasks.send_report, tenant.pk, person.destination_id)
    assert len(person.receiver.received) + len(person.gets("2030-01-08T08:01+01")) == 1


def test_a_move_to_another_zone_repeats_no_day_and_never_or_retiring_ends_it(person, user, agent):
    person.subscribes("day", "2030-01-07T15:00+09", "Asia/Tokyo")
    for day in (7, 8, 9):
        done(agent, f"2030-01-0{day}T12:00Z", f"Day {day}")
    assert person.gets("2030-01-08T08:00+09") == [["Day 7"]]
    person.subscribes("day", "2030-01-08T08:05+09", "America/Los_Angeles")
    assert person.gets("2030-01-08T08:00-08") == []
    assert person.gets("2030-01-09T08:00-08") == [["Day 8"]]
    Account.objects.filter(pk=user.pk).update(retired_at=timezone.now())
    assert person.gets("2030-01-10T08:00-08") == []
    Account.objects.filter(pk=user.pk).update(retired_at=None)
    person.subscribes("", "2030-01-10T08:01-08")
    assert person.gets("2030-01-10T08:02-08") == []
