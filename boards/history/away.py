"""Knows when a user was away from the pages, and sums up what their own agents did meanwhile."""

from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from django.db.models import F, Func, IntegerField, OuterRef, Q, QuerySet, Subquery, TextField, Value, Window
from django.db.models.functions import Cast, Coalesce, NullIf, RowNumber
from django.utils import timezone

from boards.history import selectors
from boards.history.schemas import PULL_REQUEST_KINDS, EntryKind
from boards.models import Attendance, Board, HistoryEntry, IndexedTask
from boards.schemas import HaltKind, TaskState
from boards.usage import selectors as usage
from boards.usage.schemas import GroupBy, UsageRow
from compass.accounts.models import Account
from compass.accounts.selectors import ANY_VIEWER
from compass.core import prepared
from compass.core.periods import Period
from compass.core.schemas import Choice
from forge import grants
from forge.gates import Gate
from forge.grants import GrantScope
from forge.models import PullRequest
from forge.models.rows import OPEN

ABSENT_AFTER = timedelta(minutes=30)
EXAMPLES = 3

_STUCK_GATES = [Gate.CONFLICTS, Gate.CHECKS_FAILED, Gate.QUEUE_FAILED, Gate.QUEUE_REMOVED]
_STUCK_HALTS = [HaltKind.BLOCKED.value, HaltKind.AWAITING_USER.value]
_READ_FOR_EXAMPLES = 10 * EXAMPLES  # Several entries may be about one thing.
_LATEST_FIRST = ("-at", "is_copy", "-pk")
_THE_WORK = Coalesce(
    Cast("task_id", TextField()), NullIf("ref", Value("")), Cast("agent", TextField()), output_field=TextField()
)


class News(Choice):
    MERGED = "merged"
    FINISHED = "finished"
    STUCK = "stuck"
    STOPPED = "stopped"


_COUNTED = {
    News.MERGED: (EntryKind.PULL_REQUEST_MERGED, "ref"),
    News.FINISHED: (EntryKind.TASK_DONE, "task_id"),
    News.STOPPED: (EntryKind.AGENT_STOPPED, "agent"),
}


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
    if not (rows := _attendance(user=user.pk)):
        return None
    attendance = prepared.instance(Attendance, rows[0])
    if left_at := _absent_since(attendance, timezone.now()):
        return Period(left_at, None)
    return Period(attendance.left_at, attendance.returned_at) if attendance.left_at else None


@prepared.Query
def _attendance() -> QuerySet[Attendance, Any]:
    return Attendance.objects.filter(user=prepared.Parameter("user")).values_list(*prepared.columns(Attendance))


def summary(user: Account, period: Period) -> list[Line]:
    """Returns a line for each kind of news of which there is any.

    An open inbox asks at every event, and building these queries takes three times as long as running them.
    """
    values, lines = {"stuck": _still_stuck(user, period), **period.bounds()}, []
    for news in News:
        ((total,),) = _TOTAL[news](user, **values)
        if total:
            examples: dict[object, tuple[str, str]] = {}
            for subject, handle, title in _LATEST[news].first(_READ_FOR_EXAMPLES, user, **values):
                examples.setdefault(subject, (handle, title))
            lines.append(Line(news, total, list(examples.values())[:EXAMPLES]))
    return lines


def entries(user: Account, period: Period, news: News) -> QuerySet[HistoryEntry]:
    """Returns the entries that a line of the summary counts."""
    within = selectors.readable(user, user.agents.all()).filter(period.holds("at"))
    found = _select(within, news, _still_stuck(user, period) if news == News.STUCK else [])
    return HistoryEntry.objects.filter(pk__in=_one_each(found, "subject"))


def spent_by_task(user: Account, period: Period) -> list[UsageRow]:
    """Returns what the user's own agents spent, the dearest task first."""
    rows = usage.grouped(user, GroupBy.TASK, period, UTC)
    own = set(user.agents.filter(handle__in={row.agent for row in rows}).values_list("handle", flat=True))
    return [row for row in rows if row.agent in own]


def _absent_since(attendance: Attendance, now: datetime) -> datetime | None:
    """A glance at some other page between two absences does not lose the news of the first."""
    if now - attendance.present_at < ABSENT_AFTER:
        return None
    return attendance.left_at if attendance.left_at and not attendance.summary_seen else attendance.present_at


def _within(scope: GrantScope) -> QuerySet[HistoryEntry]:
    """For a prepared query: the entries of the viewer's own agents in the period."""
    own, (since, until) = Account.objects.filter(owner=ANY_VIEWER.pk), map(prepared.Parameter, Period._fields)
    return selectors.allowed(ANY_VIEWER, scope).filter(agent__in=own, at__gte=since, at__lt=until)


def _select(within: QuerySet[HistoryEntry], news: News, stuck: list[int] | prepared.IdList) -> QuerySet[Any]:
    """Each entry comes with its `subject`: the pull request, piece of work or agent that is to count once."""
    if news == News.STUCK:
        return within.filter(pk__in=stuck).annotate(subject=_THE_WORK)
    kind, subject = _COUNTED[news]
    return within.filter(kind=kind).annotate(subject=F(subject))


def _total(news: News, scope: GrantScope) -> QuerySet[Any]:
    count = Func("subject", template="count(DISTINCT %(expressions)s)", output_field=IntegerField())
    return _select(_within(scope), news, prepared.IdList("stuck")).values_list(count)


def _latest(news: News, scope: GrantScope) -> QuerySet[Any]:
    found = _select(_within(scope), news, prepared.IdList("stuck"))
    return found.order_by(*_LATEST_FIRST).values_list("subject", "agent__handle", "title")


_TOTAL = {news: grants.Query(partial(_total, news)) for news in News}
_LATEST = {news: grants.Query(partial(_latest, news)) for news in News}


def _one_each(found: QuerySet[HistoryEntry], subject: str) -> QuerySet[HistoryEntry, int]:
    place = Window(RowNumber(), partition_by=subject, order_by=_LATEST_FIRST)
    return found.alias(place=place).filter(place=1).values_list("pk", flat=True)


def _still_stuck(user: Account, period: Period) -> list[int]:
    """Returns the entry with which each got stuck. Little is stuck at a time, so it starts from what is stuck now."""
    found = _halts(user, **period.bounds())
    if blocked := [uid for (uid,) in _blocked_tasks(viewer=user.pk)]:
        found += _becoming_blocked(user, blocked=blocked, **period.bounds())
    if failing := [ref for (ref,) in _failing_refs()]:
        found += _beginning_to_fail(user, failing=failing, **period.bounds())
    return [pk for (pk,) in found]


@prepared.Query
def _blocked_tasks() -> QuerySet[IndexedTask, Any]:
    return IndexedTask.objects.filter(agent__owner=ANY_VIEWER.pk, state=TaskState.BLOCKED).values_list("uid")


@grants.Query
def _becoming_blocked(scope: GrantScope) -> QuerySet[HistoryEntry, int]:
    becoming = Q(kind__in=[EntryKind.TASK_ADDED, EntryKind.TASK_STATE_CHANGED], state=TaskState.BLOCKED)
    return _one_each(_within(scope).filter(becoming, task_id__in=prepared.UuidList("blocked")), "task_id")


@prepared.Query
def _failing_refs() -> QuerySet[PullRequest, Any]:
    return PullRequest.objects.filter(OPEN, gate__in=_STUCK_GATES).values_list("names__ref")


@grants.Query
def _beginning_to_fail(scope: GrantScope) -> QuerySet[HistoryEntry, int]:
    # The index of refs leaves out the empty one, so PostgreSQL uses it only if the query does too.
    failing = ~Q(ref="") & Q(kind__in=PULL_REQUEST_KINDS, state__in=_STUCK_GATES, ref__in=prepared.TextList("failing"))
    return _one_each(_within(scope).filter(failing), "ref")


@grants.Query
def _halts(scope: GrantScope) -> QuerySet[Board, Any]:
    lately = _within(scope).filter(kind=EntryKind.HALTED).values("agent")
    halted = Board.objects.filter(agent__in=lately, halt__kind__in=_STUCK_HALTS, halt__cleared_at=None)
    own_halts = HistoryEntry.objects.filter(agent=OuterRef("agent"), kind=EntryKind.HALTED).order_by("-at", "-pk")
    return halted.values_list(Subquery(own_halts.values("pk")[:1]))
