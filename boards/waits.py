"""Which waits and halts have cleared, as pure functions.

Compass sets only `cleared_at`. The entry itself stays until its agent removes it, so that the agent sees what it was.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple, TypeVar

from boards.schemas import Halt, HaltKind, Task, Waiting, WaitingOn, WrittenBoard

EntryT = TypeVar("EntryT", Waiting, Halt)


class Facts(NamedTuple):
    """What one agent may know about the things that it waits for. What is unknown is left out."""

    ended: Mapping[str, bool]
    """By ref: whether the pull request is merged or closed, or the issue done."""
    finished: Mapping[tuple[str, str], bool]
    """By handle and ref: whether all of that agent's tasks with the ref are done."""


def entries(board: WrittenBoard) -> Iterator[Waiting | Halt]:
    """Yields what can clear. The ref of a halt that is `done` says what was done, and is not waited for."""
    yield from (entry for task in board.tasks for entry in task.waits if entry.ref)
    if board.halt and board.halt.ref and board.halt.kind != HaltKind.DONE:
        yield board.halt


def awaited(entry: Waiting | Halt) -> str | None:
    """Returns the handle of the agent that it waits on, if any."""
    return entry.agent if isinstance(entry, Waiting) and entry.on == WaitingOn.AGENT else None


def on_agents(board: WrittenBoard) -> dict[tuple[str, str | None], Waiting]:
    """Returns the standing waits on agents, by handle and ref. Rewording one does not make it another."""
    standing = (entry for task in board.tasks for entry in task.waits if not entry.cleared_at)
    return {(handle, entry.ref): entry for entry in standing if (handle := awaited(entry))}


def settled(board: WrittenBoard, facts: Facts, now: datetime) -> WrittenBoard:
    """Returns the board with each entry cleared, or standing again, as the facts say. The same object if none is."""
    tasks = [_settled_task(task, facts, now) for task in board.tasks]
    halt = _settled(board.halt, facts, now) if board.halt and board.halt.kind != HaltKind.DONE else board.halt
    return (
        board if (tasks, halt) == (board.tasks, board.halt) else board.model_copy(update={"tasks": tasks, "halt": halt})
    )


def turned(before: WrittenBoard, after: WrittenBoard) -> list[Waiting | Halt]:
    """Returns the entries of `after` that `settled` changed."""
    return [new for old, new in zip(entries(before), entries(after), strict=True) if old != new]


def _settled_task(task: Task, facts: Facts, now: datetime) -> Task:
    waiting = [_settled(entry, facts, now) for entry in task.waits]
    return task if waiting == task.waits else task.model_copy(update={"waiting": waiting})


def _settled(entry: EntryT, facts: Facts, now: datetime) -> EntryT:
    if entry.ref is None:
        return entry
    signs = [facts.ended.get(entry.ref)]
    if handle := awaited(entry):
        signs.append(facts.finished.get((handle, entry.ref)))
    if any(signs):
        return entry if entry.cleared_at else entry.model_copy(update={"cleared_at": now})
    # The other agent may since have removed the task that cleared it, which undoes nothing.
    return entry.model_copy(update={"cleared_at": None}) if entry.cleared_at and signs[-1] is False else entry
