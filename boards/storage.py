"""The read and the write of boards, in SQL: through the ORM they cost about twice as much."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple, Self

from pydantic import TypeAdapter
from pydantic_core import to_json

from boards.schemas import Halt, Task, WrittenBoard
from boards.summaries import summarize
from boards.words import searchable
from compass.core import prepared

_TASKS = TypeAdapter(list[Task])

_READ = """
    SELECT agent_id, version, focus, halt::text, tasks, written_turn, written_at, task_keys, task_refs, named_refs
    FROM boards_board WHERE agent_id = ANY(%(agents)s::bigint[])
"""

_COLUMNS = "version, focus, halt, tasks, written_turn, written_at, task_keys, task_refs, named_refs, summary"
_SAVE = f"""
    WITH change AS (
        SELECT * FROM json_to_record(%(change)s::json) AS change(
            version bigint, focus text, halt text, written_turn integer, written_at timestamptz,
            task_keys text[], task_refs text[], named_refs text[], summary text,
            changed json, removed text[], named text[], forgotten text[]
        )
    ), removed AS (
        DELETE FROM boards_task WHERE agent_id = %(agent)s AND key = ANY((SELECT removed FROM change)::text[])
    ), changed AS (
        INSERT INTO boards_task (agent_id, key, title, note, state, refs, waiting_on, words)
        SELECT %(agent)s::bigint, * FROM json_to_recordset((SELECT changed FROM change))
            AS task(key text, title text, note text, state text, refs text[], waiting_on text[], words text)
        ON CONFLICT (agent_id, key) DO UPDATE SET (title, note, state, refs, waiting_on, words) =
            (excluded.title, excluded.note, excluded.state, excluded.refs, excluded.waiting_on, excluded.words)
    ), forgotten AS (
        DELETE FROM boards_namedref WHERE agent_id = %(agent)s AND ref = ANY((SELECT forgotten FROM change)::text[])
    ), named AS (
        INSERT INTO boards_namedref (agent_id, ref) SELECT %(agent)s::bigint, unnest(named) FROM change
    )
    INSERT INTO boards_board (agent_id, {_COLUMNS})
    SELECT %(agent)s::bigint, version, focus, halt::jsonb, %(tasks)s::text, written_turn, written_at,
        task_keys, task_refs, named_refs, summary
    FROM change
    ON CONFLICT (agent_id) DO UPDATE SET ({_COLUMNS}) = (excluded.{_COLUMNS.replace(", ", ", excluded.")})
"""


class Stored(NamedTuple):
    """A `WrittenBoard` as its row holds it, with `halt` and `tasks` as JSON."""

    version: int
    focus: str | None
    halt: str | None
    tasks: str
    written_turn: int | None
    written_at: datetime | None
    task_keys: list[str]
    task_refs: list[str]
    named_refs: list[str]

    @classmethod
    def of(cls, board: WrittenBoard) -> Self:
        return cls(
            version=board.version,
            focus=board.focus,
            halt=board.halt.model_dump_json() if board.halt else None,
            tasks=_TASKS.dump_json(board.tasks).decode(),
            written_turn=board.written_turn,
            written_at=board.written_at,
            task_keys=[task.key for task in board.tasks],
            task_refs=sorted(board.task_refs()),
            named_refs=board.named_refs(),
        )

    def parsed(self) -> WrittenBoard:
        return WrittenBoard(
            version=self.version,
            focus=self.focus,
            halt=Halt.model_validate_json(self.halt) if self.halt else None,
            tasks=_TASKS.validate_json(self.tasks),
            written_turn=self.written_turn,
            written_at=self.written_at,
        )


_EMPTY = Stored.of(WrittenBoard())


def read(agent_ids: Collection[int]) -> dict[int, Stored]:
    """An agent that never wrote has an empty board."""
    found = {row[0]: Stored._make(row[1:]) for row in prepared.rows(_READ, agents=list(agent_ids))}
    return dict.fromkeys(agent_ids, _EMPTY) | found


def load(agent_id: int) -> WrittenBoard:
    return read([agent_id])[agent_id].parsed()


def save(agent_id: int, old: Stored, before: WrittenBoard, after: WrittenBoard) -> Stored:
    """`before` is `old`, parsed. The caller has held the agent's lock since it read that."""
    new, unchanged = Stored.of(after), {task.key: task for task in before.tasks}
    change = new._asdict() | {
        "summary": summarize(after),
        "changed": [_task_row(task) for task in after.tasks if task is not unchanged.get(task.key)],
        "removed": {*old.task_keys} - {*new.task_keys},
        "named": {*new.named_refs} - {*old.named_refs},
        "forgotten": {*old.named_refs} - {*new.named_refs},
    }
    prepared.rows(_SAVE, agent=agent_id, tasks=change.pop("tasks"), change=to_json(change).decode())
    return new


def _task_row(task: Task) -> dict[str, object]:
    return {
        "key": task.key,
        "title": task.title,
        "note": task.note,
        "state": task.state,
        "refs": task.own_refs,
        "waiting_on": sorted({entry.on for entry in task.waiting}),
        "words": searchable(task.title, task.note, *task.own_refs),
    }
