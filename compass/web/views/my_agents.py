"""Settings > My agents, and its actions."""

from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.http import HttpResponse, QueryDict
from django.utils import timezone
from django.views.decorators.http import require_POST

from compass.accounts import selectors, services, tokens
from compass.accounts.models import DORMANT, IN_USE, RETIRED, Account
from compass.accounts.schemas import AgentChange, NewAgent, tidy_handle
from compass.accounts.sessions import signed_in
from compass.web.forms import filled_in, shown_once, success
from compass.web.own_agent_rows import OwnAgent
from compass.web.request import SignedInRequest

RETIRED_LISTED_FOR = timedelta(minutes=10)
MOST_OLD_AGENTS = 100


def settings_section(request: SignedInRequest) -> dict[str, Any]:
    return {"agents": _agents(request.user, request.GET)}


def _agents(user: Account, address: QueryDict) -> dict[str, Any]:
    """Lists those in use, unless the person searches or asks for the old ones. One just retired keeps its place."""
    wanted = tidy_handle(address.get("agent", ""))
    listed = user.agents.order_by("handle")
    if wanted:
        listed = listed.filter(Q(handle__contains=wanted) | Q(display_name__icontains=wanted))
    elif "old" not in address:
        listed = listed.filter(IN_USE | Q(retired_at__gt=timezone.now() - RETIRED_LISTED_FOR))
    narrowed = bool(wanted) or "old" in address
    rows = listed.values_list(*OwnAgent._fields)
    shown = list(map(OwnAgent._make, rows[: MOST_OLD_AGENTS + 1] if narrowed else rows))
    counts = {"dormant": user.agents.filter(DORMANT).count(), "retired": user.agents.filter(RETIRED).count()}
    cut = narrowed and len(shown) > MOST_OLD_AGENTS
    return {"shown": shown[:-1] if cut else shown, "cut": cut, "narrowed": narrowed, **counts}


@require_POST
@signed_in
def create_agent(request: SignedInRequest) -> HttpResponse:
    agent = services.create_agent(request.user, NewAgent.parse(filled_in(request.POST, "handle", "display_name")))
    return shown_once(f"The token of @{agent}", tokens.issue(agent))


@require_POST
@signed_in
def change_agent(request: SignedInRequest, handle: str) -> HttpResponse:
    agent = selectors.access_own_agent(request.user, handle)
    if "rotate" in request.POST:
        return shown_once(f"The new token of @{agent}", services.rotate_token(agent))
    services.change_agent(agent, AgentChange.parse(filled_in(request.POST, "retired")))
    return success()
