"""The text of hook replies. It is short because agents pay for it, and states facts: commands read as injection."""

from datetime import datetime

from asks.schemas import AskSummary
from boards.schemas import Task, TaskState, WrittenBoard
from compass.agent import MARK
from compass.core.fence import Fence
from compass.harness.adapters import BOARD_TOOL

# With these even a full board fits the harnesses' limits on hook text.
MAX_TASKS_SHOWN = 8
MAX_ASKS_SHOWN = 5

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


def greeting(handle: str, board: WrittenBoard, asks: list[AskSummary], now: datetime) -> str:
    # A task that the agent never wrote only holds subagents.
    tasks = [task for task in board.tasks if task.state != TaskState.DONE and task.written_at]
    tasks.sort(key=lambda task: task.key != board.focus)
    asks = [ask for ask in asks if not ask.answered]
    if not (tasks or asks or board.halt):
        return f"You are @{handle}. Your board has no open task; {BOARD_TOOL} adds one when you take up work."

    fence = Fence()
    fence.open("board", focus=board.focus, age=board.written_at and _age(board.written_at, now))
    if board.halt:
        fence.mark("halt", board.halt.reason, kind=board.halt.kind, ref=board.halt.ref)
    for task in tasks[:MAX_TASKS_SHOWN]:
        _write_task(fence, task, in_full=task is tasks[0])
    for ask in asks[:MAX_ASKS_SHOWN]:
        fence.mark("ask", ask.header, id=ask.id, state="open", ref=ask.ref)
    if more := len(tasks[MAX_TASKS_SHOWN:]) + len(asks[MAX_ASKS_SHOWN:]):
        fence.mark("more", f'{more} more are open. compass_boards with agents ["me"] shows everything.')
    fence.close("board")
    return f"You are @{handle}. This is your board, which {BOARD_TOOL} changes.\n{fence}"


def _write_task(fence: Fence, task: Task, *, in_full: bool) -> None:
    fence.mark("task", task.title, key=task.key, state=task.state, primary_ref=task.primary_ref)
    if in_full and task.note:
        fence.mark("note", task.note)


def _age(moment: datetime, now: datetime) -> str:
    minutes = int((now - moment).total_seconds() // 60)
    return f"{minutes} min" if minutes < 120 else f"{minutes // 60} h"
