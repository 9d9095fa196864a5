"""A short summary of each board, which the roster, the inbox and the sidebar read so as not to parse its tasks."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

import orjson
from django.conf import settings
from django.db.models import BooleanField, ExpressionWrapper, Func, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone
from pydantic_core import to_json

from boards.models import Board
from boards.schemas import HaltKind, TaskState, WaitingOn, WrittenBoard
from compass.accounts.models import DORMANT, IN_USE, Account
from compass.accounts.presence import Presence, RunState, derive
from compass.accounts.selectors import ANY_VIEWER, fleet_owner, seen_one_by_one, shared_with
from compass.comms.models import WakeStreak
from compass.core import prepared


class AgentSummary(NamedTuple):
    """An agent that a viewer can see, with the stored summary of its board."""

    id: int
    handle: str
    display_name: str
    owner_id: int
    owner: str
    parent_id: int | None
    created_at: datetime
    retired: bool
    run_state: str
    run_state_since: datetime | None
    has_open_ask: bool
    last_seen_at: datetime | None
    activity: str
    written_at: datetime | None
    summary: dict[str, Any]
    dormant: bool = False
    stopped_at: datetime | None = None
    stop_reason: str = ""
    resume_command: str = ""
    wakes_held_since: datetime | None = None

    def presence(self, now: datetime) -> Presence:
        return derive(self.run_state, self.has_open_ask, self.last_seen_at, now)

    @property
    def unwritten_since(self) -> datetime:
        return self.written_at or self.created_at

    @property
    def is_stopped(self) -> bool:
        """Whether it has stopped with work in hand. A board that was written since shows that it has gone on."""
        if self.stopped_at is None or (self.written_at and self.written_at > self.stopped_at):
            return False
        return self.summary["halt"] is None and TaskState.ACTIVE in self.summary["task_counts"]


def fleet(viewer_id: int, *, with_dormant: bool = False) -> list[AgentSummary]:
    """Returns the agents in use that the viewer can see, by handle. It reads no row of any other."""
    return _summaries((_fleet_with_dormant if with_dormant else _fleet)(viewer=viewer_id))


def page(viewer_id: int, dormant: bool, after: str, count: int) -> list[AgentSummary]:
    """Returns the first so many, with a handle after `after`, of the visible agents in use or of the dormant ones."""
    return _summaries(_PAGES[dormant].first(count, viewer=viewer_id, after=after))


def of_note(viewer_id: int) -> list[AgentSummary]:
    """Returns those of `fleet` that are halted but not done, or have a wait, prompt, stop, held wakes or stale turn."""
    return _summaries(_of_note(viewer=viewer_id, long_ago=timezone.now() - settings.STALE_AFTER))


def by_id(viewer_id: int, ids: Iterable[int]) -> list[AgentSummary]:
    """Returns those of `fleet` that have these ids."""
    return _summaries(_by_id(viewer=viewer_id, ids=list(ids)))


def by_handle(viewer_id: int, handles: Iterable[str]) -> list[AgentSummary]:
    """Returns those of `fleet` that have these handles."""
    return _summaries(_by_handle(viewer=viewer_id, handles=list(handles)))


def of(agents: QuerySet[Account]) -> list[AgentSummary]:
    """Returns the summaries of any agents, in the queryset's order. The caller has checked who may see them."""
    return _summaries(_columns(agents))


def dormant_count(viewer: Account) -> int:
    """Counts the dormant agents in the viewer's own fleet and in those shared with them, from an index alone."""
    ((count,),) = _dormant_count(viewer=viewer.pk)
    return int(count)


def _visible(*conditions: Q) -> prepared.Query:
    return prepared.Query(lambda: _columns(seen_one_by_one(ANY_VIEWER).filter(*conditions).order_by("handle")))


_fleet, _fleet_with_dormant = _visible(IN_USE), _visible(IN_USE | DORMANT)
_by_id = _visible(IN_USE, prepared.is_among("pk", prepared.Parameter("ids")))
_by_handle = _visible(IN_USE, Q(handle__in=prepared.TextList("handles")))
_AFTER = Q(handle__gt=prepared.Parameter("after"))
_PAGES = {False: _visible(IN_USE, _AFTER), True: _visible(DORMANT, _AFTER)}


@prepared.Query
def _of_note() -> QuerySet[Account, Any]:
    no_waits = _NO_SUMMARY[_NO_SUMMARY.index('"operator_waits"') :]  # Parsing each summary would take far longer.
    board, long_ago = Board.objects.filter(agent=OuterRef("pk")), prepared.Parameter("long_ago")
    halted = Q(halt__kind__in=[HaltKind.BLOCKED.value, HaltKind.AWAITING_USER.value])
    long_turn = Q(run_state=RunState.WORKING.value, run_state_since__lt=long_ago)
    return _columns(
        seen_one_by_one(ANY_VIEWER).filter(
            IN_USE,
            Q(run_state=RunState.PERMISSION.value)
            | (long_turn & ~prepared.finds(board.filter(written_at__gt=long_ago)))
            | Q(stopped_at__isnull=False)
            | Q(pk__in=WakeStreak.objects.filter(held_since__isnull=False).values("agent"))
            | prepared.finds(board.filter(halted | ~Q(summary__endswith=no_waits))),
        )
    ).order_by("handle")


@prepared.Query
def _dormant_count() -> QuerySet[Account, Any]:
    owners = Q(owner=fleet_owner(ANY_VIEWER)) | Q(owner__in=shared_with(ANY_VIEWER))
    return Account.objects.filter(DORMANT, owners).values_list(Func("owner", function="count"))


def _columns(agents: QuerySet[Account]) -> QuerySet[Account, Any]:
    # Subqueries, because a join may be planned to read every old agent's row.
    owner = Subquery(Account.objects.filter(pk=OuterRef("owner")).values("handle"))
    board = Board.objects.filter(agent=OuterRef("pk"))
    written_at, summary = Subquery(board.values("written_at")), Subquery(board.values("summary"))
    retired = ExpressionWrapper(Q(retired_at__isnull=False), BooleanField())
    return agents.values_list(
        *("pk", "handle", "display_name", "owner", owner, "parent", "created_at", retired, "run_state"),
        *("run_state_since", "has_open_ask", "last_seen_at", "activity", written_at, summary),
        *(ExpressionWrapper(DORMANT, BooleanField()), "stopped_at", "stop_reason", "resume_command"),
        Subquery(WakeStreak.objects.filter(agent=OuterRef("pk")).values("held_since")),
    )


def _summaries(rows: Iterable[Any]) -> list[AgentSummary]:
    at = AgentSummary._fields.index("summary")
    return [AgentSummary._make((*row[:at], orjson.loads(row[at] or _NO_SUMMARY), *row[at + 1 :])) for row in rows]


def is_stale(presence: Presence, unwritten_since: datetime, now: datetime) -> bool:
    """Whether the agent is working, and its last write of its board, or else its creation, was `STALE_AFTER` ago."""
    return presence == Presence.WORKING and now - unwritten_since > settings.STALE_AFTER


def summarize(board: WrittenBoard) -> str:
    """Returns the JSON that is stored in `Board.summary`, and read back as `AgentSummary.summary`."""
    focus = board.focus_task
    waits = [
        {"task_key": task.key, "task_title": task.title, **vars(entry)} for task in board.tasks for entry in task.waits
    ]
    standing = [each for each in waits if not each["cleared_at"]]
    return to_json(
        {
            "focus": focus and focus.model_dump(include={"key", "primary_ref", "title"}),
            "steps": focus and focus.step_counts,
            "halt": board.halt,
            "task_count": len(board.tasks),
            "task_counts": Counter(task.state.value for task in board.tasks),
            "operator_waits": [each for each in standing if each["on"] == WaitingOn.OPERATOR],
            "agent_waits": [each for each in standing if each["on"] == WaitingOn.AGENT and each["agent"]],
            "cleared_waits": [each for each in waits if each["cleared_at"]],
        }
    ).decode()


_NO_SUMMARY = summarize(WrittenBoard())
