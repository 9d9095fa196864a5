from django.http import HttpRequest, HttpResponse

from boards import selectors
from boards.schemas import RefState, Task
from compass.accounts.models import Account
from compass.accounts.selectors import access_agent
from compass.web import pages
from compass.web.frame import Frame


@pages.page
def page(request: HttpRequest, user: Account, handle: str) -> HttpResponse:
    agent, frame = access_agent(user, handle), Frame.of(user)
    board = selectors.board(user, agent, frame.grammar).parsed()
    refs = {state.ref: state for state in board.refs}
    context = {
        "frame": frame,
        "agent": agent,
        "board": board,
        "tasks": [_with_refs(task, refs) for task in board.tasks],
        "untracked": [refs[ref] for ref in board.untracked_refs],
    }
    return pages.show(request, "agent", context)


def _with_refs(task: Task, refs: dict[str, RefState]) -> tuple[Task, RefState | None, list[RefState]]:
    """The primary ref gets a line of its own only where that says more than the task's heading can."""
    lines = [refs[ref] for ref in task.own_refs]
    if task.primary_ref and (lines[0].kind == "unknown" or (lines[0].kind, lines[0].title) == ("issue", task.title)):
        return task, lines[0], lines[1:]
    return task, None, lines
