"""The hot reads and the write of boards, in SQL: through the ORM they cost about twice as much."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

import orjson
from pydantic_core import to_json

from boards.schemas import Task, TaskState, WaitingOn, WrittenBoard
from boards.words import searchable
from compass.accounts.presence import Presence, derive
from compass.core import hot

_LOAD = """
    SELECT agent_id, json_build_object(
        'version', version, 'focus', focus, 'halt', halt,
        'written_turn', written_turn, 'written_at', written_at AT TIME ZONE 'UTC' || 'Z',
        'tasks', array(
            SELECT document FROM boards_task WHERE agent_id = board.agent_id ORDER BY array_position(task_order, key)
        )
    )::text
    FROM boards_board board WHERE agent_id = ANY(%(agents)s::bigint[])
"""

_SAVE = """
    WITH removed AS (
        DELETE FROM boards_task WHERE agent_id = %(agent)s AND key <> ALL(%(task_order)s::text[])
    ), changed AS (
        INSERT INTO boards_task (agent_id, key, document, state, refs, waiting_on, words)
        SELECT %(agent)s::bigint, * FROM jsonb_to_recordset(%(changed)s::jsonb)
            AS task(key text, document jsonb, state text, refs text[], waiting_on text[], words text)
        ON CONFLICT (agent_id, key) DO UPDATE SET (document, state, refs, waiting_on, words) =
            (excluded.document, excluded.state, excluded.refs, excluded.waiting_on, excluded.words)
    ), forgotten AS (
        DELETE FROM boards_namedref WHERE agent_id = %(agent)s AND ref = ANY(%(forgotten)s::text[])
    ), named AS (
        INSERT INTO boards_namedref (agent_id, ref) SELECT %(agent)s::bigint, unnest(%(named)s::text[])
    )
    INSERT INTO boards_board (agent_id, version, task_order, focus, halt, written_turn, written_at, summary)
    VALUES (
        %(agent)s, %(version)s, %(task_order)s::text[], %(focus)s, %(halt)s::jsonb,
        %(written_turn)s, %(written_at)s, %(summary)s::jsonb
    )
    ON CONFLICT (agent_id) DO UPDATE SET (version, task_order, focus, halt, written_turn, written_at, summary) = (
        excluded.version, excluded.task_order, excluded.focus, excluded.halt,
        excluded.written_turn, excluded.written_at, excluded.summary
    )
"""

_FLEET = """
    SELECT agent.id, agent.handle, agent.display_name, agent.owner_id, owner.handle, agent.parent_id,
        agent.created_at, agent.retired_at IS NOT NULL, agent.run_state, agent.run_state_since,
        agent.has_open_ask, agent.last_seen_at, agent.activity, board.written_at, board.summary::text
    FROM accounts_account agent
    JOIN accounts_account owner ON owner.id = agent.owner_id
    LEFT JOIN boards_board board ON board.agent_id = agent.id
    WHERE agent.id IN (SELECT agent_id FROM accounts_sight WHERE viewer_id = %(viewer)s)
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


def load(agent_ids: Collection[int]) -> dict[int, WrittenBoard]:
    """An agent that never wrote has an empty board."""
    stored = dict(hot.rows(_LOAD, agents=list(agent_ids)))
    return {agent_id: WrittenBoard.model_validate_json(stored.get(agent_id, "{}")) for agent_id in agent_ids}


def save(agent_id: int, before: WrittenBoard, after: WrittenBoard) -> None:
    """Writes the difference. The caller has held the agent's lock since it loaded `before`."""
    old_tasks = {task.key: task for task in before.tasks}
    old_refs, new_refs = set(before.named_refs()), set(after.named_refs())
    changed = [_task_row(task) for task in after.tasks if task is not old_tasks.get(task.key)]
    hot.rows(
        _SAVE,
        agent=agent_id,
        version=after.version,
        task_order=[task.key for task in after.tasks],
        focus=after.focus,
        halt=after.halt.model_dump_json() if after.halt else None,
        written_turn=after.written_turn,
        written_at=after.written_at,
        summary=_summary(after),
        changed=to_json(changed).decode(),
        forgotten=list(old_refs - new_refs),
        named=list(new_refs - old_refs),
    )


def fleet(viewer_id: int) -> list[Member]:
    rows = hot.rows(_FLEET, viewer=viewer_id)
    return [Member._make((*row[:-1], orjson.loads(row[-1] or _NO_SUMMARY))) for row in rows]


def _task_row(task: Task) -> dict[str, object]:
    return {
        "key": task.key,
        "document": task,
        "state": task.state,
        "refs": task.own_refs,
        "waiting_on": sorted({entry.on for entry in task.waiting}),
        "words": searchable(task.title, task.note, *task.own_refs),
    }


def _summary(board: WrittenBoard) -> str:
    focus = board.focus_task
    unfinished = (task for task in board.tasks if task.state != TaskState.DONE)
    return to_json(
        {
            "focus": focus and focus.model_dump(include={"key", "primary_ref", "title"}),
            "halt": board.halt,
            "task_counts": Counter(task.state.value for task in board.tasks),
            "operator_waits": [
                {"task_key": task.key, "task_title": task.title, **entry.model_dump(exclude={"on", "agent"})}
                for task in unfinished
                for entry in task.waiting
                if entry.on == WaitingOn.OPERATOR
            ],
        }
    ).decode()


_NO_SUMMARY = _summary(WrittenBoard())
