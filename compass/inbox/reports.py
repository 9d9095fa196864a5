"""Sends a summary of the report to a destination each day or week, so that no day is told twice."""

from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from boards.report import selectors, wording
from boards.report.schemas import Report, ReportQuery, ReportScope
from compass.accounts import status
from compass.accounts.models import Account
from compass.core.fence import one_line
from compass.core.periods import TimeZone
from compass.core.schemas import Input
from compass.core.tenancy import lock, tenant_scope
from compass.inbox import destinations, messages, notifications
from compass.inbox.models import Destination, Every, ReportSchedule

MORNING, NIGHT = time(8), time(22)
RETRY_AFTER = [timedelta(minutes=5), timedelta(minutes=30), timedelta(hours=3)]
MOST_ISSUES = 8


class NewSchedule(Input):
    every: Every | None = None
    """Absent for no copy."""
    scope: ReportScope = ReportScope.ALL
    tz: TimeZone = "UTC"


def of_user(user: Account) -> list[tuple[Destination, ReportSchedule | None]]:
    found = user.destinations.select_related("report_schedule").order_by("pk")
    return [(each, getattr(each, "report_schedule", None)) for each in found]


def schedule(user: Account, destination_id: int, new: NewSchedule) -> None:
    destination, zone, now = destinations.access(user, destination_id), ZoneInfo(new.tz), timezone.now()
    _lock(destination_id)
    status.announce_settings(user.pk)
    old = ReportSchedule.objects.filter(destination=destination).first()
    if new.every is None:
        ReportSchedule.objects.filter(destination=destination).delete()
        return
    # A change of zone or of frequency goes on from the first day that has not been told.
    first_day = old.first_day if old else _start_of_period(new.every, _latest_morning(now, zone))
    values = {"every": new.every, "scope": new.scope, "time_zone": new.tz, "first_day": first_day, "failures": 0}
    due_at = _morning_after(new.every, first_day, zone)
    ReportSchedule.objects.update_or_create(destination=destination, defaults={**values, "due_at": due_at})


def due() -> list[int]:
    """Returns the ids of the destinations whose copy is to be sent now."""
    return [each.pk for each in _sendable(ReportSchedule.objects.all(), timezone.now())]


def send_copy(tenant_id: int, destination_id: int) -> None:
    """Sends one message for all the whole days or weeks that have not been told, however many downtime left.

    No service can be asked whether a message arrived, so the days are recorded as told just before it leaves. A crash
    before that loses nothing. One during the send itself leaves the schedule in doubt, and repeats nothing.
    """
    with tenant_scope(tenant_id):
        _lock(destination_id)
        now, schedules = timezone.now(), ReportSchedule.objects.filter(pk=destination_id)
        if (claimed := next(_sendable(schedules, now), None)) is None:
            return
        zone, every = ZoneInfo(claimed.time_zone), Every(claimed.every)
        untold = _start_of_period(every, now.astimezone(zone).date())
        days = {"since": str(claimed.first_day), "until": str(untold - timedelta(days=1))}
        query = {**days, "tz": claimed.time_zone, "scope": claimed.scope}
        report = selectors.report(claimed.destination.user, ReportQuery.parse(query))
        next_due = _morning_after(every, untold, zone)
        schedules.update(first_day=untold, due_at=next_due, failures=0, is_in_doubt=report.has_work)
    if not report.has_work:
        return
    title, url = f"Compass: {wording.period(report)}", settings.BASE_URL + reverse("web:report", query=query)
    lines = _lines(report, one_line if claimed.destination.is_browser else messages.inert)
    sent = notifications.send(claimed.destination, title, "\n".join(lines), url=url)
    with tenant_scope(tenant_id):
        _lock(destination_id)
        schedules.update(is_in_doubt=False)
        if not sent:  # After the last retry, these days go with the next copy.
            retry_at = min([next_due, *(now + pause for pause in RETRY_AFTER[claimed.failures :])])
            unchanged = schedules.filter(due_at=next_due)
            unchanged.update(first_day=claimed.first_day, due_at=retry_at, failures=claimed.failures + 1)
        status.announce_settings(claimed.destination.user_id)


def _sendable(schedules: QuerySet[ReportSchedule], now: datetime) -> Iterator[ReportSchedule]:
    """A late copy waits for the end of the destination's quiet hours, or if it has none, of the night."""
    for each in schedules.filter(due_at__lte=now, destination__user__retired_at=None).select_related(
        "destination__user"
    ):
        if each.destination.quiet_hours_start is None:
            is_quiet = not MORNING <= now.astimezone(ZoneInfo(each.time_zone)).time() < NIGHT
        else:
            is_quiet = each.destination.has_quiet_hours_at(now)
        if not is_quiet:
            yield each


def _lock(destination_id: int) -> None:
    lock(f"report schedule {destination_id}")


def _latest_morning(now: datetime, zone: ZoneInfo) -> date:
    local = now.astimezone(zone)
    return local.date() - timedelta(days=local.time() < MORNING)


def _start_of_period(every: Every, day: date) -> date:
    return day - timedelta(days=day.weekday()) if every == Every.WEEK else day


def _morning_after(every: Every, day: date, zone: ZoneInfo) -> datetime:
    """Returns when the copy for the day or week that `day` is in falls due."""
    following = _start_of_period(every, day) + timedelta(days=7 if every == Every.WEEK else 1)
    return datetime.combine(following, MORNING, zone).astimezone(UTC)


def _lines(report: Report, as_text: Callable[[str], str]) -> Iterator[str]:
    yield from wording.summary(report)
    for issue in report.issues[:MOST_ISSUES]:
        yield f"\N{BULLET} {as_text(' '.join(filter(None, [issue.ref, issue.title])))}"
    if more := len(report.issues[MOST_ISSUES:]):
        yield "and more" if report.left_out else f"and {more:,} more"
