"""Knows when a user was away from the pages, and sums up what their own agents did meanwhile."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, TextField, Value, Window
from django.db.models.functions import Cast, Coalesce, NullIf, RowNumber
from django.utils import timezone

from boards.history import selectors
from boards.history.schemas import PULL_REQUEST_KINDS, TASK_KINDS, EntryKind
from boards.models import Attendance, HistoryEntry
from boards.schemas import HaltKind, TaskState
from boards.usage import selectors as usage
from boards.usage.schemas import GroupBy, UsageRow
from compass.accounts.models import Account
from compass.core.periods import Period
from compass.core.prepared import Ids
from compass.core.schemas import Choice
from forge.gates import Gate

ABSENT_AFTER = timedelta(minutes=30)
EXAMPLES = 3

_STUCK_GATES = [Gate.CONFLICTS, Gate.CHECKS_FAILED, Gate.QUEUE_FAILED, Gate.QUEUE_REMOVED]
_STATE_KINDS: list[EntryKind] = [kind for kind in TASK_KINDS if kind != EntryKind.TASK_LINKED]
_THE_WORK = Coalesce(
    Cast("task_id", TextField()), NullIf("ref", Value("")), Cast("agent", TextField()), output_field=TextField()
)


class News(Choice):
    MERGED = "merged"
    FINISHED = "finished"
    STUCK = "stuck"
    STOPPED = "stopped"


class Line(NamedTuple):
    news: News
    total: int
    examples: list[tuple[str, str]]
    """The agent's handle and the title of each of the latest."""


def attend(user: Account, *, sees_the_summary: bool = False) -> None:
    """Records that the person has just done something on a page. That ends an absence."""
    now = timezone.now()
    attendance, _ = Attendance.objects.select_for_update().get_or_create({"present_at": now}, user=user)
    if left_at := _absent_since(attendance, now):
        attendance.left_at, attendance.returned_at, attendance.summary_seen = left_at, now, False
    attendance.present_at = now
    attendance.summary_seen |= sees_the_summary
    attendance.save()


def put_away(user: Account) -> None:
    attend(user)
    Attendance.objects.filter(user=user).update(left_at=None, returned_at=None)


def absence(user: Account) -> Period | None:
    """Returns the absence to sum up. One that goes on has no end, so that an open tab is ready for the return."""
    if (attendance := Attendance.objects.filter(user=user).first()) is None:
        return None
    if left_at := _absent_since(attendance, timezone.now()):
        return Period(left_at, None)
    return Period(attendance.left_at, attendance.returned_at) if attendance.left_at else None


def summary(user: Account, period: Period) -> list[Line]:
    """Returns a line for each kind of news of which there is any."""
    within, lines = _of_own_agents(user, period), []
    for news in News:
        if ids := _select(within, news):
            latest = HistoryEntry.objects.filter(pk__in=ids[:EXAMPLES]).order_by("-at", "-pk")
            lines.append(Line(news, len(ids), list(latest.values_list("agent__handle", "title"))))
    return lines


def entries(user: Account, period: Period, news: News) -> QuerySet[HistoryEntry]:
    """Returns the entries that a line of the summary counts."""
    return HistoryEntry.objects.filter(pk__in=Ids(_select(_of_own_agents(user, period), news)))


def spent_by_task(user: Account, period: Period) -> list[UsageRow]:
    """Returns what the user's own agents spent, the dearest task first."""
    own = set(user.agents.values_list("handle", flat=True))
    return [row for row in usage.grouped(user, GroupBy.TASK, period, UTC) if row.agent in own]


def _absent_since(attendance: Attendance, now: datetime) -> datetime | None:
    """A glance at some other page between two absences does not lose the news of the first."""
    if now - attendance.present_at < ABSENT_AFTER:
        return None
    return attendance.left_at if attendance.left_at and not attendance.summary_seen else attendance.present_at


def _of_own_agents(user: Account, period: Period) -> QuerySet[HistoryEntry]:
    return selectors.readable(user, list(user.agents.values_list("pk", flat=True))).filter(period.holds("at"))


def _select(within: QuerySet[HistoryEntry], news: News) -> list[int]:
    """Returns the id of one entry for each pull request, piece of work or agent, newest first."""
    selections: dict[News, tuple[Q, str | Coalesce]] = {
        News.MERGED: (Q(kind=EntryKind.PULL_REQUEST_MERGED), "ref"),
        News.FINISHED: (Q(kind=EntryKind.TASK_DONE), "task_id"),
        News.STUCK: (_still_stuck(within), _THE_WORK),
        News.STOPPED: (Q(kind=EntryKind.AGENT_STOPPED), "agent_id"),
    }
    condition, subject = selections[news]
    place = Window(RowNumber(), partition_by=subject, order_by=["is_copy", "-pk"])
    found = within.filter(condition).alias(place=place).filter(place=1)
    return [pk for _, pk in sorted(found.values_list("at", "pk"), reverse=True)]


def _still_stuck(within: QuerySet[HistoryEntry]) -> Q:
    """What got stuck and came free again within the period is no news."""

    def last(kinds: list[EntryKind], *same: str) -> Q:
        later = within.filter(kind__in=kinds, at__gte=OuterRef("at"), pk__gt=OuterRef("pk"))
        # The index of refs leaves out the empty one, so PostgreSQL uses it only if the query does too.
        later = later.exclude(ref="") if "ref" in same else later
        return Q(~Exists(later.filter(**{column: OuterRef(column) for column in same})), kind__in=kinds)

    tasks = Q(state=TaskState.BLOCKED) & ~Q(kind__in=[EntryKind.TASK_REMOVED, EntryKind.TASK_HANDED_OVER])
    halts = Q(state__in=[HaltKind.BLOCKED, HaltKind.AWAITING_USER])
    return (
        (tasks & last(_STATE_KINDS, "task_id"))
        | (halts & last([EntryKind.HALTED, EntryKind.HALT_ENDED], "agent"))
        | (Q(state__in=_STUCK_GATES) & last(PULL_REQUEST_KINDS, "ref", "agent"))
    )
