from collections import Counter
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse

from boards.inputs import Search
from boards.schemas import HaltKind, RosterEntry, TaskState, WaitingOn
from boards.search import matches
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
    rows = [entry for entry in frame.fleet if entry.handle not in folded]
    if filters:
        try:
            search = Search.parse({**filters, "agent": list(filter(str.strip, request.GET.getlist("agent")))})
            found = {
                match.agent.handle for match in matches(user, search, frame.grammar, search.agent, "agent", limit=None)
            }
            rows = [entry for entry in rows if entry.handle in found]
        except CompassError as error:
            rows, problem = [], error.detail
    sort = request.GET.get("sort", "agent").lower()
    context = {
        "frame": frame,
        "rows": sorted(rows, key=_order(sort.removeprefix("-"), frame.waiting), reverse=sort.startswith("-")),
        "sort": sort,
        "filters": filters,
        "folded": len(folded),
        "problem": problem,
        "selects": [(name, label, filters.get(name), kind.choices()) for name, label, kind in _SELECTS],
    }
    return pages.show(request, "fleet", context)


def _order(column: str, waiting: Counter[str]) -> Callable[[RosterEntry], Any]:
    """Each column's first order puts what most needs a look on top."""
    orders: dict[str, Callable[[RosterEntry], Any]] = {
        "presence": lambda entry: list(Presence).index(entry.presence),
        "tasks": lambda entry: -entry.board.task_count,
        "waiting": lambda entry: -waiting[entry.handle],
        "halt": lambda entry: (entry.board.halt is None, entry.board.halt and entry.board.halt.kind),
        "updated": lambda entry: -entry.board.written_at.timestamp() if entry.board.written_at else 0,
    }
    return orders.get(column, lambda entry: entry.handle)
