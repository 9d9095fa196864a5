"""The entries that a change to a board makes, as pure functions. `storage.save` writes them with the board."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple, TypedDict
from uuid import UUID, uuid4

from boards.history.schemas import EntryKind, WaitedOn
from boards.patching import SUBAGENTS_KEY
from boards.schemas import Halt, HaltKind, Task, TaskState, Waiting, WaitingOn, WrittenBoard

PARTIES = {
    WaitingOn.OPERATOR: WaitedOn.PEOPLE,
    WaitingOn.AGENT: WaitedOn.AGENTS,
    WaitingOn.EXTERNAL: WaitedOn.EXTERNAL,
}
_UNDER_WAY = (TaskState.ACTIVE, TaskState.WAITING, TaskState.BLOCKED)


class Origin(NamedTuple):
    """What is to be stored in a task's `IndexedTask`. Without `uid`, it only fills in a start that is missing there."""

    uid: UUID | None
    started_at: datetime | None


class Circumstances(NamedTuple):
    """What the two boards do not show about a change."""

    removed: Collection[str] = ()
    """The keys that a patch removed, some of which it may have used again."""
    given_to: int | None = None
    """The agent to which the tasks that left were handed over."""
    received_from: int | None = None
    received: Mapping[str, Origin] = {}


class NewEntry(TypedDict, total=False):
    """Columns of `HistoryEntry`. Without `task_id`, the task is the one that had `task_key` before the change."""

    kind: EntryKind
    title: str
    ref: str
    state: str
    detail: str
    other_id: int | None
    task_id: UUID | None
    task_key: str
    task_ref: str
    task_started_at: datetime | None
    waited_on: WaitedOn
    waited_since: datetime


class Changes(NamedTuple):
    entries: list[NewEntry]
    origins: dict[str, Origin]
    """By key, for the tasks that are new to the board or have just been started."""
    dropped: list[str]
    """The keys of the tasks that were removed, and not handed over."""


def between(before: WrittenBoard, after: WrittenBoard, now: datetime, known: Circumstances) -> Changes:
    old, new = ({task.key: task for task in board.tasks if task.key != SUBAGENTS_KEY} for board in (before, after))
    changes = Changes([], {}, [])
    for key, task in list(old.items()):
        if new.get(key) is not task and (key not in new or key in known.removed or _is_another(task, new[key])):
            _leave(changes, old.pop(key), known)
    for key, task in new.items():
        if key not in old:
            _join(changes, task, now, known)
        elif task is not old[key]:
            _change(changes, old[key], task, now)
    if before.halt is not after.halt:
        changes.entries.extend(_halts(before, after, changes.origins))
    return changes


def _is_another(old: Task, new: Task) -> bool:
    """Agents write their next task over a finished one, under a key such as `main`."""
    if old.state != TaskState.DONE or old.title == new.title:
        return False
    if new.state == TaskState.DONE:  # Unless it is plainly for something else, only its title was corrected.
        return bool(old.primary_ref and new.primary_ref) and old.primary_ref not in new.own_refs
    return old.primary_ref is None or old.primary_ref != new.primary_ref


def _leave(changes: Changes, task: Task, known: Circumstances) -> None:
    if known.given_to:
        changes.entries.append(_entry(EntryKind.TASK_HANDED_OVER, task, None) | {"other_id": known.given_to})
    else:
        changes.entries.extend([*_ended_waits(task, None), _entry(EntryKind.TASK_REMOVED, task, None)])
        changes.dropped.append(task.key)


def _join(changes: Changes, task: Task, now: datetime, known: Circumstances) -> None:
    if origin := known.received.get(task.key):
        changes.entries.append(_entry(EntryKind.TASK_RECEIVED, task, origin) | {"other_id": known.received_from})
    else:
        origin = Origin(uuid4(), now if task.state in _UNDER_WAY else None)
        changes.entries.append(_entry(EntryKind.TASK_ADDED, task, origin))
        changes.entries.extend(_links(task, origin, task.own_refs[1:]))
        if task.state == TaskState.DONE:
            changes.entries.append(_entry(EntryKind.TASK_DONE, task, origin))
    changes.origins[task.key] = origin


def _change(changes: Changes, old: Task, task: Task, now: datetime) -> None:
    if old.state == TaskState.PARKED and task.state in _UNDER_WAY:
        changes.origins[task.key] = Origin(None, now)
    origin = changes.origins.get(task.key)
    if (old.primary_ref, old.refs) != (task.primary_ref, task.refs):
        changes.entries.extend(_links(task, origin, [ref for ref in task.own_refs if ref not in old.own_refs]))
    if old.waiting:
        changes.entries.extend(_ended_waits(old, task))
    if task.state != old.state:
        kind = EntryKind.TASK_DONE if task.state == TaskState.DONE else EntryKind.TASK_STATE_CHANGED
        changes.entries.append(_entry(kind, task, origin))


def _entry(kind: EntryKind, task: Task, origin: Origin | None) -> NewEntry:
    entry = _of_task(task, origin)
    entry.update({"kind": kind, "title": task.title, "ref": entry["task_ref"], "state": task.state})
    if kind in (EntryKind.TASK_ADDED, EntryKind.TASK_STATE_CHANGED, EntryKind.TASK_DONE):
        entry["detail"] = task.note
    return entry


def _of_task(task: Task, origin: Origin | None) -> NewEntry:
    entry = NewEntry(task_key=task.key, task_ref=task.primary_ref or next(iter(task.refs), ""))
    if origin:
        entry["task_id"], entry["task_started_at"] = origin
    return entry


def _links(task: Task, origin: Origin | None, refs: list[str]) -> Iterator[NewEntry]:
    return (_entry(EntryKind.TASK_LINKED, task, origin) | {"ref": ref, "state": ""} for ref in refs)


def _ended_waits(old: Task, new: Task | None) -> Iterator[NewEntry]:
    standing = _standing(new) if new else {}
    for identity, wait in _standing(old).items():
        if identity not in standing:
            yield _entry(EntryKind.WAIT_ENDED, old, None) | {
                "ref": wait.ref or "",
                "state": "",
                "detail": ": ".join(filter(None, [wait.agent and f"@{wait.agent}", wait.what])),
                "waited_on": PARTIES[wait.on],
                "waited_since": wait.since,
            }


def _standing(task: Task) -> dict[tuple[object, ...], Waiting]:
    """A wait that turns to another agent, as in a hand-over, is still the same one."""
    return {(wait.on, wait.ref or wait.what, wait.since): wait for wait in task.waits if not wait.cleared_at}


def _halts(before: WrittenBoard, after: WrittenBoard, origins: Mapping[str, Origin]) -> Iterator[NewEntry]:
    old, new = (board.halt if board.halt and not board.halt.cleared_at else None for board in (before, after))
    if old == new:
        return
    if old and old.kind != HaltKind.DONE:
        entry = _halt(EntryKind.HALT_ENDED, old, before.focus_task, None) | {"state": ""}
        if old.kind == HaltKind.AWAITING_USER:
            entry["waited_on"], entry["waited_since"] = WaitedOn.PEOPLE, old.since
        yield entry
    if new:
        yield _halt(EntryKind.HALTED, new, after.focus_task, origins.get(after.focus or ""))


def _halt(kind: EntryKind, halt: Halt, focus: Task | None, origin: Origin | None) -> NewEntry:
    entry = NewEntry(kind=kind, title=halt.reason, ref=halt.ref or "", state=halt.kind)
    return entry | _of_task(focus, origin) if focus else entry
