from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from django.http import HttpRequest, HttpResponse

from boards.inputs import Search
from boards.schemas import HaltKind, RosterEntry, TaskState, WaitingOn
from boards.search import matching_agents
from compass.accounts.doors.rest import read_query
from compass.accounts.models import Account
from compass.accounts.presence import Presence
from compass.core.errors import CompassError
from compass.core.schemas import Choice
from compass.refs import Grammar
from compass.web import pages

_FILTERS = ("agent", "query", "ref", "state", "waiting_on", "halt")
_SELECTS: list[tuple[str, str, type[Choice]]] = [
    ("state", "State", TaskState),
    ("waiting_on", "Waiting on", WaitingOn),
    ("halt", "Halt", HaltKind),
]

# Each column's first order puts what most needs a look on top.
_ORDERS: dict[str, Callable[[RosterEntry], Any]] = {
    "agent": lambda entry: entry.handle,
    "presence": lambda entry: list(Presence).index(entry.presence),
    "tasks": lambda entry: -entry.board.task_count,
    "waiting": lambda entry: -entry.board.waiting_on_operator - entry.board.open_asks,
    "halt": lambda entry: (entry.board.halt is None, entry.board.halt and entry.board.halt.kind),
    "updated": lambda entry: -(entry.board.written_at or datetime.fromtimestamp(0, UTC)).timestamp(),
}


@pages.page
def page(request: HttpRequest, user: Account) -> HttpResponse:
    context = pages.frame(user)
    rows, problem = context["fleet"], None
    if filtered := any(request.GET.get(name, "").strip() for name in _FILTERS):
        try:
            rows = _matching(request, user, context["grammar"], rows)
        except CompassError as error:
            rows, problem = [], error
    sort = request.GET.get("sort", "agent").lower()
    order = _ORDERS.get(sort.removeprefix("-"), _ORDERS["agent"])
    context |= {
        "rows": sorted(rows, key=order, reverse=sort.startswith("-")),
        "sort": sort,
        "filtered": filtered,
        "problem": problem,
        "selects": [(name, label, request.GET.get(name), kind.choices()) for name, label, kind in _SELECTS],
    }
    return pages.show(request, "fleet", context)


def _matching(request: HttpRequest, user: Account, grammar: Grammar, rows: list[RosterEntry]) -> list[RosterEntry]:
    given = request.GET.copy()
    for name in given.keys() - _FILTERS:
        del given[name]
    search = Search.parse(read_query(Search, given))
    handles = set(matching_agents(user, search, grammar, search.agent).values_list("handle", flat=True))
    return [entry for entry in rows if entry.handle in handles]
