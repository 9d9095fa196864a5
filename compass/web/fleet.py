from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse

from boards.inputs import Search
from boards.schemas import HaltKind, TaskState, WaitingOn
from boards.search import matches
from boards.summaries import Member
from compass.accounts.models import Account
from compass.accounts.presence import Presence
from compass.core.errors import CompassError
from compass.core.schemas import Choice
from compass.web import pages
from compass.web.frame import Frame

_SELECTS: list[tuple[str, str, type[Choice]]] = [
    ("state", "State", TaskState),
    ("waiting_on", "Waiting on", WaitingOn),
    ("halt", "Halt", HaltKind),
]


@pages.page
def page(request: HttpRequest, user: Account) -> HttpResponse:
    frame, problem = Frame.of(user), None
    filters = pages.fields(request, "agent", "query", "ref", "state", "waiting_on", "halt")
    folded = set() if filters or "all" in request.GET else frame.folded
    rows = [member for member in frame.fleet if member.handle not in folded]
    if filters:
        try:
            search = Search.parse({**filters, "agent": list(filter(str.strip, request.GET.getlist("agent")))})
            found = {
                match.agent.handle for match in matches(user, search, frame.grammar, search.agent, "agent", limit=None)
            }
            rows = [member for member in rows if member.handle in found]
        except CompassError as error:
            rows, problem = [], error.detail
    sort = request.GET.get("sort", "agent").lower()
    context = {
        "frame": frame,
        "rows": sorted(rows, key=_order(sort.removeprefix("-"), frame), reverse=sort.startswith("-")),
        "sort": sort,
        "filters": filters,
        "folded": len(folded),
        "problem": problem,
        "selects": [(name, label, filters.get(name), kind.choices()) for name, label, kind in _SELECTS],
    }
    return pages.show(request, "fleet", context)


def _order(column: str, frame: Frame) -> Callable[[Member], Any]:
    """Each column's first order puts what most needs a look on top."""
    orders: dict[str, Callable[[Member], Any]] = {
        "presence": lambda member: list(Presence).index(member.presence(frame.now)),
        "tasks": lambda member: -member.summary["task_count"],
        "waiting": lambda member: -frame.waiting[member.handle],
        "halt": lambda member: (0, halt["kind"]) if (halt := member.summary["halt"]) else (1, ""),
        "updated": lambda member: -member.written_at.timestamp() if member.written_at else 0,
    }
    return orders.get(column, lambda member: member.handle)
