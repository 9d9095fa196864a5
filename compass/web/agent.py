from django.http import HttpRequest, HttpResponse

from boards import selectors
from compass.accounts.models import Account
from compass.accounts.selectors import access_agent
from compass.web import pages


@pages.page
def page(request: HttpRequest, user: Account, handle: str) -> HttpResponse:
    agent = access_agent(user, handle)
    frame = pages.frame(user)
    (board,) = selectors.boards(user, [agent], frame["grammar"])
    refs = {state.ref: state for state in board.refs}
    tasks = [(task, [refs[ref] for ref in task.refs if ref != task.primary_ref]) for task in board.tasks]
    return pages.show(request, "agent", {**frame, "agent": agent, "board": board, "tasks": tasks})
