"""The Fleet page: a table of agents, with filters and sorting."""

from collections.abc import Callable
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from boards import summaries
from boards.inputs import Search
from boards.schemas import HaltKind, TaskState, WaitingOn
from boards.search import matches
from boards.summaries import AgentSummary
from compass.accounts.presence import Presence
from compass.accounts.sessions import signed_in
from compass.core.errors import CompassError
from compass.core.schemas import Choice
from compass.web.forms import filled_in
from compass.web.layout import Layout
from compass.web.request import SignedInRequest

_SELECTS: list[tuple[str, str, type[Choice]]] = [
    ("state", "State", TaskState),
    ("waiting_on", "Waiting on", WaitingOn),
    ("halt", "Halt", HaltKind),
]


@require_safe
@never_cache
@signed_in
def fleet(request: SignedInRequest) -> HttpResponse:
    layout, problem = Layout.for_user(request.user), None
    filters = filled_in(request.GET, "agent", "query", "ref", "state", "waiting_on", "halt")
    dormant = "dormant" in request.GET
    rows = (
        [each for each in summaries.fleet(request.user.pk, with_dormant=True) if each.dormant]
        if dormant
        else layout.fleet
    )
    if filters:
        try:
            search = Search.parse(
                {**filters, "dormant": dormant, "agent": list(filter(str.strip, request.GET.getlist("agent")))}
            )
            found = {
                match.agent.handle
                for match in matches(request.user, search, layout.grammar, search.agent, "agent", limit=None)
            }
            rows = [agent for agent in rows if agent.handle in found]
        except CompassError as error:
            rows, problem = [], error.detail
    sort = request.GET.get("sort", "agent").lower()
    context = {
        "layout": layout,
        "rows": sorted(rows, key=_sort_key(sort.removeprefix("-"), layout), reverse=sort.startswith("-")),
        "sort": sort,
        "filters": filters,
        "folded": 0 if dormant else layout.dormant,
        "problem": problem,
        "selects": [(name, label, filters.get(name), kind.choices()) for name, label, kind in _SELECTS],
    }
    return render(request, "web/fleet.html", context)


def _sort_key(column: str, layout: Layout) -> Callable[[AgentSummary], Any]:
    """Returns a column's sort key. In ascending order, the agents that most need attention come first."""
    orders: dict[str, Callable[[AgentSummary], Any]] = {
        "presence": lambda agent: list(Presence).index(agent.presence(layout.now)),
        "tasks": lambda agent: -agent.summary["task_count"],
        "waiting": lambda agent: -layout.waiting[agent.handle],
        "halt": lambda agent: (0, halt["kind"]) if (halt := agent.summary["halt"]) else (1, ""),
        "updated": lambda agent: -agent.written_at.timestamp() if agent.written_at else 0,
    }
    return orders.get(column, lambda agent: agent.handle)
