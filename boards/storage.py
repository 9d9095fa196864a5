"""Loads and saves the part of a board that its agent writes."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple, Self

from django.utils import timezone
from pydantic import TypeAdapter
from pydantic_core import to_json

from boards import queries
from boards.full_text import searchable
from boards.history import changes
from boards.history.changes import Circumstances, Origin
from boards.schemas import Halt, Task, WrittenBoard
from boards.summaries import summarize

_TASKS = TypeAdapter(list[Task])


class StoredBoard(NamedTuple):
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


_EMPTY = StoredBoard.of(WrittenBoard())


def read(agent_ids: Collection[int]) -> dict[int, StoredBoard]:
    """Returns the boards by agent id, unparsed. An agent that never wrote has an empty board."""
    found = {row[0]: StoredBoard._make(row[1:]) for row in queries.read_boards(agent_ids)}
    return dict.fromkeys(agent_ids, _EMPTY) | found


def load(agent_id: int) -> WrittenBoard:
    return read([agent_id])[agent_id].parsed()


def save(
    agent_id: int, old: StoredBoard, before: WrittenBoard, after: WrittenBoard, known: Circumstances | None = None
) -> StoredBoard:
    """Writes `after`, and the history of the change, in place of `old`, of which `before` is the parsed form.

    The caller holds the agent's lock.
    """
    now = timezone.now()
    entries, origins, dropped = changes.between(before, after, now, known or Circumstances())
    new, unchanged = StoredBoard.of(after), {task.key: task for task in before.tasks}
    change = new._asdict() | {
        "summary": summarize(after),
        "changed": [
            _indexed_task(task, origins.get(task.key)) for task in after.tasks if task is not unchanged.get(task.key)
        ],
        "removed": {*old.task_keys} - {*new.task_keys},
        "named": {*new.named_refs} - {*old.named_refs},
        "forgotten": {*old.named_refs} - {*new.named_refs},
    }
    if entries:
        change |= {"at": now, "entries": entries, "dropped": dropped}
    as_json = to_json(change, exclude={"tasks"}).decode()
    queries.save_board(agent_id, new.tasks, as_json, records=bool(entries), drops=bool(dropped))
    return new


def _indexed_task(task: Task, origin: Origin | None) -> dict[str, object]:
    wait_refs = [ref for entry in task.waits for ref in (entry.ref, *entry.blocks) if ref]
    return {
        "key": task.key,
        "title": task.title,
        "note": task.note,
        "state": task.state,
        "refs": task.own_refs,
        "wait_refs": wait_refs,
        "waiting_on": sorted({entry.on for entry in task.waits if not entry.cleared_at}),
        "words": searchable(task.title, task.note, *task.own_refs, *wait_refs, *(entry.what for entry in task.waits)),
        **(origin._asdict() if origin else {}),
    }
