"""The hand-written SQL that reads and writes a board's own row. Every patch runs both statements.

The times compared below are the CPU time of Python and PostgreSQL together, in a loop, with 200 agents of 10 tasks.
"""

from collections.abc import Collection
from functools import cache, partial
from typing import Any

from psycopg.sql import SQL, Identifier

from boards.models import Board, HistoryEntry, IndexedTask, NamedRef, RemovedTask
from compass.core import prepared

_sql = partial(
    prepared.compose,
    boards=Board,
    history=HistoryEntry,
    indexed_tasks=IndexedTask,
    named_refs=NamedRef,
    removed_tasks=RemovedTask,
)

_READ = _sql("""
    SELECT agent_id, version, focus, halt::text, tasks, written_turn, written_at, task_keys, task_refs, named_refs
    FROM {boards} WHERE agent_id = ANY(%(agents)s::bigint[])
""").as_string()

_SAVED_COLUMNS = [
    *("version", "focus", "halt", "tasks", "written_turn", "written_at"),
    *("task_keys", "task_refs", "named_refs", "summary"),
]
_SAVE = """
    WITH change AS (
        SELECT * FROM json_to_record(%(change)s::json) AS change(
            version bigint, focus text, halt text, written_turn integer, written_at timestamptz,
            task_keys text[], task_refs text[], named_refs text[], summary text,
            changed json, removed text[], named text[], forgotten text[],
            at timestamptz, entries json, dropped text[]
        )
    ), removed AS (
        DELETE FROM {indexed_tasks} WHERE agent_id = %(agent)s AND key = ANY((SELECT removed FROM change)::text[])
    ), changed AS (
        INSERT INTO {indexed_tasks} AS old
            (agent_id, key, title, note, state, refs, wait_refs, waiting_on, words, uid, started_at)
        SELECT %(agent)s::bigint, * FROM json_to_recordset((SELECT changed FROM change)) AS task(
            key text, title text, note text, state text, refs text[], wait_refs text[], waiting_on text[], words text,
            uid uuid, started_at timestamptz
        )
        ON CONFLICT (agent_id, key) DO UPDATE SET (title, note, state, refs, wait_refs, waiting_on, words) = (
            excluded.title, excluded.note, excluded.state, excluded.refs, excluded.wait_refs, excluded.waiting_on,
            excluded.words
        ), uid = coalesce(excluded.uid, old.uid),
        started_at = coalesce(CASE WHEN excluded.uid IS NULL THEN old.started_at END, excluded.started_at)
    ), forgotten AS (
        DELETE FROM {named_refs} WHERE agent_id = %(agent)s AND ref = ANY((SELECT forgotten FROM change)::text[])
    ), named AS (
        INSERT INTO {named_refs} (agent_id, ref) SELECT %(agent)s::bigint, unnest(named) FROM change
    ){recorded}{dropped}
    INSERT INTO {boards} (agent_id, {columns})
    SELECT %(agent)s::bigint, version, focus, halt::jsonb, %(tasks)s::text, written_turn, written_at,
        task_keys, task_refs, named_refs, summary
    FROM change
    ON CONFLICT (agent_id) DO UPDATE SET ({columns}) = ({new_values})
"""
# These two see `IndexedTask` as it was before the statement.
_RECORDED = """, recorded AS (
    INSERT INTO {history} (
        agent_id, at, kind, title, ref, state, detail, other_id, waited_on, waited_since,
        task_key, task_ref, task_id, task_started_at
    )
    SELECT %(agent)s::bigint, (SELECT at FROM change), kind, entry.title, ref, entry.state, coalesce(detail, ''),
        other_id, waited_on, waited_since, coalesce(task_key, ''), coalesce(task_ref, ''),
        coalesce(task_id, old.uid), coalesce(old.started_at, task_started_at)
    FROM json_to_recordset((SELECT entries FROM change)) AS entry(
        kind text, title text, ref text, state text, detail text, other_id bigint, waited_on text,
        waited_since timestamptz, task_key text, task_ref text, task_id uuid, task_started_at timestamptz
    ) LEFT JOIN LATERAL (
        SELECT uid, started_at FROM {indexed_tasks}
        WHERE task_id IS NULL AND agent_id = %(agent)s AND key = task_key OFFSET 0
    ) old ON true
)"""
_DROPPED = """, dropped AS (
    INSERT INTO {removed_tasks} (agent_id, uid, removed_at, title, note, state, refs, wait_refs, words, stems)
    SELECT agent_id, uid, (SELECT at FROM change), title, note, state, refs, wait_refs, words, stems
    FROM {indexed_tasks} WHERE agent_id = %(agent)s AND key = ANY((SELECT dropped FROM change)::text[])
)"""


@cache
def _save(records: bool, drops: bool) -> str:
    """Each part costs its setting up even when it has no rows, so a patch that makes no history goes without."""
    return _sql(
        _SAVE,
        columns=SQL(", ").join(map(Identifier, _SAVED_COLUMNS)),
        new_values=SQL(", ").join(Identifier("excluded", column) for column in _SAVED_COLUMNS),
        recorded=_sql(_RECORDED if records else ""),
        dropped=_sql(_DROPPED if drops else ""),
    ).as_string()


def read_boards(agent_ids: Collection[int]) -> list[Any]:
    """Returns a row for each board: the agent's id, then the fields of `StoredBoard`.

    Through the ORM it takes over twice the time.
    """
    return prepared.rows(_READ, agents=list(agent_ids))


def save_board(agent_id: int, tasks: str, change: str, *, records: bool = False, drops: bool = False) -> None:
    """Writes a board with its `IndexedTask` and `NamedRef` rows. `change` is the JSON that `storage.save` builds.

    With `records` it adds the history entries, and with `drops` a `RemovedTask` for each task that was removed.
    The ORM needs up to five statements for it, and takes seven times as long for a patch of one task.
    """
    prepared.rows(_save(records, drops), agent=agent_id, tasks=tasks, change=change)
