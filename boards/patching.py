"""What a patch does to a board, as a pure function."""

from datetime import datetime
from typing import Any

from boards.inputs import MAX_SUBAGENTS, MAX_TASKS, HaltEdit, Patch, SubagentPatch, TaskPatch, WaitingEdit
from boards.schemas import Halt, Step, Subagent, SubagentStatus, Task, TaskState, Waiting, WrittenBoard
from compass.core.errors import InvalidArgument
from compass.core.fence import quoted
from compass.refs import BadRef, Grammar

SUBAGENTS_KEY = "subagents"
"""The task that holds subagents started with no focus. It is made on demand and does not count toward the cap."""


def apply(board: WrittenBoard, patch: Patch, grammar: Grammar, now: datetime, turn: int | None) -> WrittenBoard:
    """Returns the board after the patch, or the same object if there is nothing to write.

    It applies removals, then tasks, then the focus, then the halt.
    """
    tasks = {task.key: task for task in board.tasks if task.key not in patch.remove}
    focus = board.focus if board.focus in tasks else None
    for index, edit in enumerate(patch.tasks):
        if patch.automatic and not edit.subagents and edit.steps is None:
            continue
        task = tasks.get(edit.key) or _new_task(edit, f"tasks[{index}]")
        task = task.model_copy(update={"subagents": _merge_subagents(task.subagents, edit.subagents, now)})
        if edit.steps is not None:
            task.steps = [Step(title=step.title, state=step.state) for step in edit.steps]
        tasks[edit.key] = _follow_subagents(task) if patch.automatic else _edit(task, edit, grammar, now, index)
    _check_cap(tasks, board, patch)

    if patch.automatic:
        if list(tasks.values()) == board.tasks:
            return board
        return board.model_copy(update={"version": board.version + 1, "tasks": list(tasks.values())})
    if patch.focus and patch.focus not in tasks:
        keys = ", ".join(map(quoted, tasks)) or "none yet"
        raise InvalidArgument(f"focus {quoted(patch.focus)} is not the key of a task. The keys are: {keys}.", "focus")
    return WrittenBoard(
        version=board.version + 1,
        tasks=list(tasks.values()),
        focus=focus if patch.focus is None else patch.focus or None,
        halt=_halt(patch.halt, board.halt, grammar, now) if patch.halt else None if patch.clear_halt else board.halt,
        written_at=now,
        written_turn=turn if patch.turn is None else patch.turn,
    )


def tidy_ref(text: str, grammar: Grammar, field: str) -> str | None:
    try:
        return str(grammar.tidy(text)) if text else None
    except BadRef as error:
        raise InvalidArgument(f"{field}: {error}", field) from None


def _tidy_refs(texts: list[str], grammar: Grammar, field: str) -> list[str]:
    refs = (tidy_ref(text, grammar, f"{field}[{index}]") for index, text in enumerate(texts))
    return list(dict.fromkeys(filter(None, refs)))


def _new_task(edit: TaskPatch, field: str) -> Task:
    title = edit.title or ("Subagents" if edit.key == SUBAGENTS_KEY else None)
    if title is None:
        reason = f"is required and cannot be empty, because {quoted(edit.key)} is a new key"
        raise InvalidArgument(f"{field}.title {reason}.", f"{field}.title")
    return Task(key=edit.key, title=title)


def _edit(task: Task, edit: TaskPatch, grammar: Grammar, now: datetime, index: int) -> Task:
    field = f"tasks[{index}]"
    changes: dict[str, Any] = edit.model_dump(include={"title", "state", "note"}, exclude_none=True)
    if edit.primary_ref is not None:
        changes["primary_ref"] = tidy_ref(edit.primary_ref, grammar, f"{field}.primary_ref")
    if edit.refs is not None:
        changes["refs"] = _tidy_refs(edit.refs, grammar, f"{field}.refs")
    if edit.waiting is not None:
        changes["waiting"] = [
            _waiting(entry, task, grammar, now, f"{field}.waiting[{place}]") for place, entry in enumerate(edit.waiting)
        ]
    return task.model_copy(update={**changes, "written_at": now})


def _waiting(entry: WaitingEdit, task: Task, grammar: Grammar, now: datetime, field: str) -> Waiting:
    """A wait that is restated keeps its age, and stays cleared unless it is now on another agent."""
    ref = tidy_ref(entry.ref, grammar, f"{field}.ref")
    same = (old for old in task.waiting if (old.on, old.ref) == (entry.on, ref) and (ref or old.what == entry.what))
    old = max(same, key=lambda old: old.agent == (entry.agent or None), default=None)
    return Waiting(
        on=entry.on,
        agent=entry.agent or None,
        what=entry.what,
        ref=ref,
        blocks=_tidy_refs(entry.blocks, grammar, f"{field}.blocks"),
        since=old.since if old else now,
        cleared_at=old.cleared_at if old and old.agent == (entry.agent or None) else None,
    )


def _halt(edit: HaltEdit, old: Halt | None, grammar: Grammar, now: datetime) -> Halt:
    """A halt that is restated keeps its age."""
    ref = tidy_ref(edit.ref, grammar, "halt.ref")
    if old and (old.kind, old.ref, old.reason) == (edit.kind, ref, edit.reason):
        return old
    return Halt(kind=edit.kind, ref=ref, reason=edit.reason, since=now)


def _merge_subagents(known: list[Subagent], edits: list[SubagentPatch], now: datetime) -> list[Subagent]:
    merged = {subagent.id: subagent for subagent in known}
    for edit in edits:
        subagent = merged.get(edit.id) or Subagent(id=edit.id, started_at=now)
        subagent = subagent.model_copy(update=edit.model_dump(exclude_none=True))
        subagent.ended_at = None if subagent.status == SubagentStatus.RUNNING else subagent.ended_at or now
        merged[edit.id] = subagent
    first_to_drop = sorted(merged.values(), key=lambda each: (each.status == SubagentStatus.RUNNING, each.started_at))
    for subagent in first_to_drop[:-MAX_SUBAGENTS]:
        del merged[subagent.id]
    return list(merged.values())


def _follow_subagents(task: Task) -> Task:
    """Keeps the `SUBAGENTS_KEY` task active while any of its subagents runs, and done otherwise."""
    if task.key != SUBAGENTS_KEY:
        return task
    running = any(subagent.status == SubagentStatus.RUNNING for subagent in task.subagents)
    return task.model_copy(update={"state": TaskState.ACTIVE if running else TaskState.DONE})


def _check_cap(tasks: dict[str, Task], before: WrittenBoard, patch: Patch) -> None:
    counted = [key for key in tasks if key != SUBAGENTS_KEY]
    if len(counted) <= MAX_TASKS:
        return
    old = {task.key for task in before.tasks}
    done = ", ".join(quoted(key) for key in counted if key in old and tasks[key].state == TaskState.DONE)
    advice = f"These are done, and could go in `remove`: {done}." if done else "None is done; put some in `remove`."
    index = [edit.key for edit in patch.tasks].index(counted[MAX_TASKS])
    raise InvalidArgument(
        f"A board holds {MAX_TASKS} tasks, and this would make {len(counted)}. {advice}", f"tasks[{index}]"
    )
