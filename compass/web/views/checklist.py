"""The first-run checklist on the empty inbox."""

from typing import Any

from django.db.models import Q
from django.http import HttpResponse
from django.views.decorators.http import require_POST

from compass.accounts.models import Account, Teammate
from compass.accounts.sessions import signed_in
from compass.inbox import services
from compass.inbox.models import ClosedChecklist
from compass.web.forms import success
from compass.web.request import SignedInRequest
from forge import grants
from forge.models import Connection, Subscription


def context(user: Account) -> dict[str, Any]:
    """Lists the steps that this user can take. Once all are done it stays closed, whatever they undo later."""
    if ClosedChecklist.objects.filter(user=user).exists():
        return {}
    has_forge = Connection.objects.exists()
    has_colleagues = Account.objects.filter(owner=None, retired_at=None).exclude(pk=user.pk).exists()
    steps = {"agent": user.agents.exclude(last_seen_at=None).exists()}
    if user.is_admin or has_forge:
        steps["forge"] = grants.readable(user, Subscription.objects.all()).exists()
    steps["notifications"] = user.destinations.exists()
    if user.is_admin:
        steps["people"] = has_colleagues
    elif has_colleagues:
        steps["teammates"] = Teammate.objects.filter(Q(owner=user) | Q(user=user)).exists()
    if all(steps.values()):
        services.close_checklist(user)
        return {}
    return {"checklist": {"steps": steps, "done": sum(steps.values()), "has_forge": has_forge}}


@require_POST
@signed_in
def put_away(request: SignedInRequest) -> HttpResponse:
    services.close_checklist(request.user)
    return success()
