"""What a hand-over does to boards, as pure functions. `written_at` stays, since their agents did not write."""

import itertools
from collections.abc import Collection, Sequence

from boards.inputs import MAX_KEY_LENGTH, MAX_TASKS
from boards.patching import SUBAGENTS_KEY
from boards.schemas import HaltKind, Task, TaskState, Waiting, WaitingOn, WrittenBoard
from compass.core.errors import FailedPrecondition, InvalidArgument
from compass.core.fence import quoted


def unfinished(board: WrittenBoard) -> list[Task]:
    return [task for task in board.tasks if task.state != TaskState.DONE and task.key != SUBAGENTS_KEY]


def chosen(board: WrittenBoard, keys: Sequence[str] | None) -> list[Task]:
    """Returns the tasks with these keys, or without any, the unfinished ones."""
    if keys is None:
        return unfinished(board)
    known = {task.key: task for task in board.tasks if task.key != SUBAGENTS_KEY}
    for index, key in enumerate(keys):
        if key not in known:
            raise InvalidArgument(
                f"tasks[{index}] {quoted(key)} is not on that board, and may have been handed over already. "
                f"The keys are: {', '.join(map(quoted, known)) or 'none'}.",
                f"tasks[{index}]",
            )
    return [task for task in known.values() if task.key in keys]


def without(board: WrittenBoard, tasks: Sequence[Task]) -> WrittenBoard:
    """A halt goes with the work that it was about, or it would stay in the inbox."""
    keys = {task.key for task in tasks}
    left = board.model_copy(update={"tasks": [task for task in board.tasks if task.key not in keys]})
    left.focus = None if board.focus in keys else board.focus
    if tasks and board.halt and board.halt.kind != HaltKind.DONE:
        left.halt = board.halt if unfinished(left) and board.halt.ref not in refs_of(tasks) else None
    return left


def received(board: WrittenBoard, tasks: Sequence[Task], handle: str) -> list[Task]:
    """Returns the tasks as they join the board of `handle`: under free keys, and without the old agent's subagents."""
    held = [task for task in board.tasks if task.key != SUBAGENTS_KEY]
    if len(held) + len(tasks) > MAX_TASKS:
        done = sum(task.state == TaskState.DONE for task in held)
        raise FailedPrecondition(
            f"Nothing was handed over: a board holds {MAX_TASKS} tasks, and @{handle} has {len(held)}, {done} of them "
            f"done, so there is no room for {len(tasks)} more. Name fewer tasks, or another agent.",
            "to",
        )
    clashing = {task.key for task in held}
    taken, joined = clashing | {task.key for task in tasks}, []
    for task in tasks:
        key = _free_key(task.key, taken) if task.key in clashing else task.key
        taken.add(key)
        waiting = [entry for entry in task.waiting if not waits_on(entry, handle)]
        joined.append(_with_waits(task, waiting).model_copy(update={"key": key, "subagents": []}))
    return joined


def with_tasks(board: WrittenBoard, tasks: Sequence[Task]) -> WrittenBoard:
    """An agent that is given work is no longer done, and that halt would hide it if it then stopped."""
    resumed = board.halt and board.halt.kind == HaltKind.DONE and any(task.state != TaskState.DONE for task in tasks)
    return board.model_copy(update={"tasks": [*board.tasks, *tasks], "halt": None if resumed else board.halt})


def redirected(board: WrittenBoard, old: str, new: str | None, refs: Collection[str] | None) -> WrittenBoard:
    """Turns waits on `old`, about these refs or about anything, into waits on `new`. Without `new`, drops them."""
    tasks = []
    for task in board.tasks:
        waiting = []
        for entry in task.waiting:
            if task.state == TaskState.DONE or not waits_on(entry, old) or (refs is not None and entry.ref not in refs):
                waiting.append(entry)
            elif new:
                waiting.append(entry.model_copy(update={"agent": new}))
        tasks.append(_with_waits(task, waiting))
    return board.model_copy(update={"tasks": tasks})


def refs_of(tasks: Sequence[Task]) -> set[str]:
    return {ref for task in tasks for ref in task.own_refs}


def waits_on(entry: Waiting, handle: str) -> bool:
    """A wait that has cleared is over, and stays as it was."""
    return (entry.on, entry.agent, entry.cleared_at) == (WaitingOn.AGENT, handle, None)


def _with_waits(task: Task, waiting: list[Waiting]) -> Task:
    """A task that has lost its last wait is its agent's move again."""
    if waiting == task.waiting:
        return task
    freed = not waiting and task.state == TaskState.WAITING
    return task.model_copy(update={"waiting": waiting, "state": TaskState.ACTIVE if freed else task.state})


def _free_key(key: str, taken: Collection[str]) -> str:
    suffixes = (f"-{number}" for number in itertools.count(2))
    return next(free for suffix in suffixes if (free := key[: MAX_KEY_LENGTH - len(suffix)] + suffix) not in taken)
