"""The actions that every kind of inbox item shares."""

from collections.abc import Sequence

from django.http import HttpResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from compass.accounts.sessions import signed_in
from compass.inbox import services
from compass.inbox.schemas import Item, ItemIds, NewReply, NewSnooze
from compass.web.forms import success
from compass.web.request import SignedInRequest


@require_POST
@signed_in
def reply(request: SignedInRequest) -> HttpResponse:
    services.reply(request.user, NewReply.parse({"id": request.POST.get("item"), "text": request.POST.get("text")}))
    return success()


@require_POST
@signed_in
def snooze(request: SignedInRequest) -> HttpResponse:
    new = NewSnooze.parse({"id": request.POST.getlist("id"), "until": request.POST.get("until")})
    return _outcome("Snoozed", services.snooze(request.user, new))


@require_POST
@signed_in
def dismiss(request: SignedInRequest) -> HttpResponse:
    return _outcome("Dismissed", services.dismiss(request.user, ItemIds.parse({"id": request.POST.getlist("id")})))


@require_POST
@signed_in
def restore(request: SignedInRequest) -> HttpResponse:
    return _outcome("Restored", services.restore(request.user, ItemIds.parse({"id": request.POST.getlist("id")})))


def _outcome(verb: str, items: Sequence[Item]) -> HttpResponse:
    """Says what was done to which items, and offers to undo a rest."""
    context = {"verb": verb, "items": items, "rest": items[0].rest}
    return success(render_to_string("web/inbox/partials/outcome.html", context))
