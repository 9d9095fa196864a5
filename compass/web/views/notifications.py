"""Settings > Notifications, and its actions."""

from typing import Any

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from compass.accounts.sessions import signed_in
from compass.core.celery import enqueue
from compass.inbox import notifications, tasks
from compass.inbox.schemas import NewDestination
from compass.web.forms import filled_in, success
from compass.web.request import SignedInRequest


def settings_section(request: SignedInRequest) -> dict[str, Any]:
    return {"destinations": request.user.destinations.order_by("pk")}


@require_POST
@signed_in
def add_destination(request: SignedInRequest) -> HttpResponse:
    notifications.add_destination(request.user, NewDestination.parse(filled_in(request.POST, "url")))
    return success()


@require_POST
@signed_in
def change_destination(request: SignedInRequest, destination_id: int) -> HttpResponse:
    if "remove" in request.POST:
        notifications.remove_destination(request.user, destination_id)
    else:
        destination = notifications.access_destination(request.user, destination_id)
        enqueue(tasks.send_test, destination.tenant_id, destination.pk)
    return success()
