"""Settings > People, and its actions."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import Q
from django.http import HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from compass.accounts import invitations, people, tokens
from compass.accounts.oidc import identities
from compass.accounts.schemas import InvitedUser, NewUser, UserPatch, tidy_handle
from compass.accounts.sessions import signed_in
from compass.web.forms import filled_in, shown_once, success, success_at
from compass.web.request import SignedInRequest, own_origin
from compass.web.views.my_agents import RETIRED_LISTED_FOR

MOST_SHOWN = 100
SEARCHED_FROM = 10


def settings_section(request: SignedInRequest) -> dict[str, Any]:
    """Lists the active users, unless the admin searches or asks for the rest. One just deactivated keeps its place."""
    listed = everyone = people.users(request.user)
    if wanted := tidy_handle(request.GET.get("person", "")):
        by_address = everyone.filter(oidc_identities__email__icontains=wanted)
        listed = listed.filter(Q(handle__contains=wanted) | Q(display_name__icontains=wanted) | Q(pk__in=by_address))
    elif "old" not in request.GET:
        listed = listed.exclude(retired_at__lt=timezone.now() - RETIRED_LISTED_FOR)
    shown = people.describe(listed[: MOST_SHOWN + 1])
    deactivated = everyone.exclude(retired_at=None).count()
    return {
        "people": shown[:MOST_SHOWN],
        "cut": len(shown) > MOST_SHOWN,
        "deactivated": deactivated,
        "searchable": bool(wanted or deactivated) or len(shown) >= SEARCHED_FROM,
        "heirs": everyone.filter(retired_at=None).values_list("handle", flat=True),
        "domains": settings.OIDC_ALLOWED_DOMAINS if identities.is_offered_to(request.user) else [],
        "invitation_days": tokens.INVITATION_LIFE.days,
    }


@require_POST
@signed_in
def invite(request: SignedInRequest) -> HttpResponse:
    new = NewUser.parse(filled_in(request.POST, "handle", "display_name", "admin"))
    return _link(request, people.invite(request.user, new))


@require_POST
@signed_in
def change_invitation(request: SignedInRequest, handle: str) -> HttpResponse:
    user = people.access(request.user, handle)
    if "withdraw" in request.POST:
        invitations.withdraw(request.user, user)
        return success()
    return _link(request, people.invite_again(request.user, user))


@require_POST
@signed_in
def change_person(request: SignedInRequest, handle: str) -> HttpResponse:
    patch = UserPatch.parse(filled_in(request.POST, "admin", "active", "agents_to"))
    changed = people.change(request.user, handle, patch)
    if changed.handle == request.user.handle and not (changed.admin and changed.active):
        return success_at(reverse("web:inbox"))  # This page is no longer theirs to open.
    return success()


def _link(request: SignedInRequest, invited: InvitedUser) -> HttpResponse:
    link = own_origin(request) + urlsplit(invited.sign_in_url).path
    return shown_once(f"The invitation to send to @{invited.handle}", link)
