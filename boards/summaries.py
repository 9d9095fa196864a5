"""A short summary of each board, which the roster, the inbox and the sidebar read so as not to parse its tasks."""

from collections import Counter
from datetime import datetime
from typing import Any, NamedTuple

import orjson
from django.conf import settings
from django.db.models import BooleanField, ExpressionWrapper, OuterRef, Q, QuerySet, Subquery
from pydantic_core import to_json

from boards.schemas import TaskState, WaitingOn, WrittenBoard
from compass.accounts.models import Account
from compass.accounts.presence import Presence, derive
from compass.accounts.selectors import ANY_VIEWER, visible_agents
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

    def presence(self, now: datetime) -> Presence:
        return derive(self.run_state, self.has_open_ask, self.last_seen_at, now)

    @property
    def unwritten_since(self) -> datetime:
        return self.written_at or self.created_at


def fleet(viewer_id: int) -> list[AgentSummary]:
    """Returns every agent that the viewer can see, retired ones included, by handle."""
    rows = _fleet(viewer=viewer_id)
    return [AgentSummary._make((*row[:-1], orjson.loads(row[-1] or _NO_SUMMARY))) for row in rows]


@prepared.Query
def _fleet() -> QuerySet[Account, Any]:
    owner = Subquery(Account.objects.filter(pk=OuterRef("owner")).values("handle"))  # A join may be planned badly.
    retired = ExpressionWrapper(Q(retired_at__isnull=False), BooleanField())
    agents = visible_agents(ANY_VIEWER).order_by("handle")
    return agents.values_list(
        *("pk", "handle", "display_name", "owner", owner, "parent", "created_at", retired, "run_state"),
        *("run_state_since", "has_open_ask", "last_seen_at", "activity", "board__written_at", "board__summary"),
    )


def is_stale(presence: Presence, unwritten_since: datetime, now: datetime) -> bool:
    """Whether the agent is working, and its last write of its board, or else its creation, was `STALE_AFTER` ago."""
    return presence == Presence.WORKING and now - unwritten_since > settings.STALE_AFTER


def summarize(board: WrittenBoard) -> str:
    """Returns the JSON that is stored in `Board.summary`, and read back as `AgentSummary.summary`."""
    focus = board.focus_task
    unfinished = (task for task in board.tasks if task.state != TaskState.DONE)
    return to_json(
        {
            "focus": focus and focus.model_dump(include={"key", "primary_ref", "title"}),
            "steps": focus and focus.step_counts,
            "halt": board.halt,
            "task_count": len(board.tasks),
            "task_counts": Counter(task.state.value for task in board.tasks),
            "operator_waits": [
                {"task_key": task.key, "task_title": task.title, **entry.model_dump(exclude={"on", "agent"})}
                for task in unfinished
                for entry in task.waiting
                if entry.on == WaitingOn.OPERATOR
            ],
        }
    ).decode()


_NO_SUMMARY = summarize(WrittenBoard())
