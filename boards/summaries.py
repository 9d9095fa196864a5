"""What the roster and the inbox read of a board in place of its tasks."""

from collections import Counter
from datetime import datetime
from typing import Any, NamedTuple

import orjson
from pydantic_core import to_json

from boards.schemas import TaskState, WaitingOn, WrittenBoard
from compass.accounts.presence import Presence, derive
from compass.accounts.selectors import VISIBLE_SQL
from compass.core import prepared

_FLEET = f"""
    SELECT agent.id, agent.handle, agent.display_name, agent.owner_id, owner.handle, agent.parent_id,
        agent.created_at, agent.retired_at IS NOT NULL, agent.run_state, agent.run_state_since,
        agent.has_open_ask, agent.last_seen_at, agent.activity, board.written_at, board.summary
    FROM accounts_account agent
    JOIN LATERAL (SELECT handle FROM accounts_account WHERE id = agent.owner_id OFFSET 0) owner ON true
    LEFT JOIN boards_board board ON board.agent_id = agent.id
    WHERE {VISIBLE_SQL}
    ORDER BY agent.handle
"""


class Member(NamedTuple):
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


def fleet(viewer_id: int) -> list[Member]:
    rows = prepared.rows(_FLEET, viewer=viewer_id)
    return [Member._make((*row[:-1], orjson.loads(row[-1] or _NO_SUMMARY))) for row in rows]


def summarize(board: WrittenBoard) -> str:
    focus = board.focus_task
    unfinished = (task for task in board.tasks if task.state != TaskState.DONE)
    return to_json(
        {
            "focus": focus and focus.model_dump(include={"key", "primary_ref", "title"}),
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
