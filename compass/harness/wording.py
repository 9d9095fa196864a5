"""The text of hook replies. It is short because agents pay for it, and states facts: commands read as injection."""

from collections.abc import Sequence
from datetime import datetime

from asks.schemas import AskSummary
from boards import tool_text
from boards.refs.states import BoardRef
from boards.schemas import Task, TaskState, WrittenBoard
from compass.agent import MARK
from compass.core.fence import Fence
from compass.harness.adapters import BOARD_TOOL

# With these even a full board fits the harnesses' limits on hook text.
MAX_TASKS_SHOWN = 8
MAX_ASKS_SHOWN = 5
DETAIL_ROOM = 2500
"""Refs and waits are left out once the board has this many characters."""

REPROMPT = (
    f"This turn ran tools and your board was not updated. Before you end it, call {BOARD_TOOL} once "
    "with what changed, or with {} if nothing did."
)
REFUSAL = "The board belongs to the main agent. Put this in your result instead."


def marked(*paragraphs: str) -> str:
    return f"{MARK} " + "\n".join(paragraphs)


def nudge(written_at: datetime | None, now: datetime) -> str:
    if written_at is None:
        return f"Your board is empty. {BOARD_TOOL} records what you are working on."
    return f"Your board was last written {_age(written_at, now)} ago. {BOARD_TOOL} brings it up to date."


def greeting(
    handle: str, board: WrittenBoard, asks: list[AskSummary], now: datetime, on_board: Sequence[BoardRef] = ()
) -> str:
    # A task that the agent never wrote only holds subagents.
    tasks = [task for task in board.tasks if task.state != TaskState.DONE and task.written_at]
    tasks.sort(key=lambda task: task.key != board.focus)
    asks = [ask for ask in asks if not ask.answered]
    if not (tasks or asks or board.halt or any(row.named_as is None for row in on_board)):
        return f"You are @{handle}. Your board has no open task; {BOARD_TOOL} adds one when you take up work."

    fence = Fence()
    fence.open("board", focus=board.focus, age=board.written_at and _age(board.written_at, now))
    if board.halt:
        tool_text.write_halt(fence, board.halt)
    whole = [_write_task(fence, task, in_full=task is tasks[0]) for task in tasks[:MAX_TASKS_SHOWN]]
    whole.append(_write_refs(fence, board.model_copy(update={"tasks": tasks}).named_refs(), on_board))
    for ask in asks[:MAX_ASKS_SHOWN]:
        fence.mark("ask", ask.header, id=ask.id, state="open", ref=ask.ref)
    if more := len(tasks[MAX_TASKS_SHOWN:]) + len(asks[MAX_ASKS_SHOWN:]):
        fence.mark("more", f'{more} more are open. compass_boards with agents ["me"] shows everything.')
    elif not all(whole):
        fence.mark("more", 'Some refs and waits are left out. compass_boards with agents ["me"] shows everything.')
    fence.close("board")
    return f"You are @{handle}. This is your board, which {BOARD_TOOL} changes.\n{fence}"


def _write_task(fence: Fence, task: Task, *, in_full: bool) -> bool:
    """Returns whether there was room for all of its refs and waits."""
    refs = task.refs if _has_room(fence) else []
    fence.mark("task", task.title, key=task.key, state=task.state, primary_ref=task.primary_ref, refs=refs)
    if in_full and task.note:
        fence.mark("note", task.note)
    for entry in task.waits:
        if not _has_room(fence):
            return False
        tool_text.write_wait(fence, entry)
    return refs == task.refs


def _write_refs(fence: Fence, named: Sequence[str], on_board: Sequence[BoardRef]) -> bool:
    """Writes where each stands that is named, or is open and the agent's own. Returns whether there was room."""
    for ref, row in {row.named_as or row.ref: row for row in on_board if row.named_as in (None, *named)}.items():
        if not _has_room(fence):
            return False
        fence.mark("ref", row.gate_reason or "", ref=ref, gate=row.gate, state=row.issue_state)
    return True


def _has_room(fence: Fence) -> bool:
    return len(str(fence)) < DETAIL_ROOM


def _age(moment: datetime, now: datetime) -> str:
    minutes = int((now - moment).total_seconds() // 60)
    return f"{minutes} min" if minutes < 120 else f"{minutes // 60} h"
