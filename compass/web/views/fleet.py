"""The Fleet page: a table of agents, with filters and sorting, and the actions on a selection of them."""

from collections.abc import Callable, Mapping
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from boards import summaries
from boards.overlaps import selectors as overlaps
from boards.summaries import AgentSummary
from boards.usage import selectors as usage
from boards.usage.schemas import Spent
from compass.accounts import services
from compass.accounts.models import Account
from compass.accounts.presence import Presence
from compass.accounts.selectors import access_own_agent, access_own_agents
from compass.accounts.sessions import signed_in
from compass.core.errors import CompassError, InvalidArgument
from compass.web import fleet_filters
from compass.web.forms import success
from compass.web.layout import Layout
from compass.web.request import SignedInRequest
from compass.web.time_zones import start_of_today

DORMANT_SHOWN = 200
NO_PARENT = "-"
"""No handle can be this."""


@require_safe
@never_cache
@signed_in
def fleet(request: SignedInRequest) -> HttpResponse:
    user, layout, problem = request.user, Layout.for_user(request.user), None
    dormant, whole, filters = "dormant" in request.GET, "all" in request.GET, fleet_filters.read(request.GET)
    known = summaries.fleet(user.pk, with_dormant=True) if dormant or whole else layout.fleet
    listed = [agent for agent in known if agent.dormant] if dormant else known
    try:
        rows = fleet_filters.apply(user, layout, listed, filters)
    except CompassError as error:
        rows, problem = [], error.detail
    sort = request.GET.get("sort", "agent").lower()
    spent = usage.by_agent_since([agent.id for agent in listed], start_of_today(request))
    rows.sort(key=_sort_key(sort.removeprefix("-"), layout, spent), reverse=sort.startswith("-"))
    shown = rows[:DORMANT_SHOWN] if dormant and not whole else rows
    context = {
        "layout": layout,
        "dormant": dormant,
        "left_out": 0 if dormant or whole else layout.dormant,
        "total": len(listed),
        "matching": len(rows),
        "rows": shown,
        "spent": spent,
        "overlapping": overlaps.others_by_agent(user, [agent.id for agent in known if not agent.dormant]),
        "spent_in_all": usage.added_up(parts)
        if (parts := [spent[row.id] for row in rows if row.id in spent])
        else None,
        "hidden": len(rows) - len(shown),
        "handles": {agent.id: agent.handle for agent in known},
        "selectable": any(agent.owner_id == user.pk for agent in shown),
        "parents": [agent.handle for agent in layout.fleet if agent.owner_id == user.pk],
        "no_parent": NO_PARENT,
        "sort": sort,
        "filters": filters,
        "problem": problem,
        "selects": [(name, label, filters.get(name), each) for name, (label, each) in fleet_filters.SELECTS.items()],
    }
    return render(request, "web/fleet.html", context)


def _sort_key(column: str, layout: Layout, spent: Mapping[int, Spent]) -> Callable[[AgentSummary], Any]:
    """Returns a column's sort key. In ascending order, the agents that most need attention come first."""
    orders: dict[str, Callable[[AgentSummary], Any]] = {
        "presence": lambda agent: list(Presence).index(agent.presence(layout.now)),
        "tasks": lambda agent: -agent.summary["task_count"],
        "waiting": lambda agent: -layout.waiting[agent.handle],
        "halt": lambda agent: (0, halt["kind"]) if (halt := agent.summary["halt"]) else (2 - agent.is_stopped, ""),
        "cost": lambda agent: (-(each.cost_usd or 0), -each.tokens) if (each := spent.get(agent.id)) else (0, 0),
        "updated": lambda agent: -agent.written_at.timestamp() if agent.written_at else 0,
    }
    return orders.get(column, lambda agent: agent.handle)


@require_POST
@signed_in
def retire_agents(request: SignedInRequest) -> HttpResponse:
    retired = services.retire_agents(request.user, _selection(request))
    return success(f"Retired {_counted(retired)}.")


@require_POST
@signed_in
def set_parent(request: SignedInRequest) -> HttpResponse:
    if not (handle := request.POST.get("parent", "")):
        raise InvalidArgument("Choose a parent first.", "parent")
    parent = None if handle == NO_PARENT else access_own_agent(request.user, handle, "parent")
    children = services.set_parent(_selection(request), parent)
    return success(
        f"Put {_counted(children)} under @{parent}." if parent else f"Took the parent from {_counted(children)}."
    )


def _selection(request: SignedInRequest) -> list[Account]:
    return access_own_agents(request.user, request.POST.get("agents", ""))


def _counted(agents: list[Account]) -> str:
    return f"@{agents[0]}" if len(agents) == 1 else f"{len(agents)} agents"
