"""Settings > Repositories: subscribing, and each subscription's merge queue and grants."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from compass.accounts.models import Account
from compass.accounts.services import require_admin
from compass.accounts.sessions import signed_in
from compass.core.errors import InvalidArgument
from compass.web import repository_rows
from compass.web.deferred import after_calling_out
from compass.web.forms import filled_in, success
from compass.web.request import SignedInRequest
from compass.web.views.connections import version_of
from forge.models import Level, Service
from forge.providers import registry
from forge.setup import listings, selectors, subscriptions
from forge.setup.schemas import GrantRequest, SubscriptionRequest
from merge_queue import services as queues
from merge_queue.schemas import NewQueue
from mirroring.models import Mode

CHOICES_SHOWN = 50
ROWS_ON_A_PAGE = 25


def settings_section(request: SignedInRequest) -> dict[str, Any]:
    admin, query = request.user, request.GET.get("q", "")[:300]
    forges = {Service(each.service): each for each in selectors.connections(admin) if each.service in registry.forges()}
    subscribed, held = selectors.subscriptions(admin), selectors.grants(admin)
    choices = repository_rows.choices(admin, {name: listings.kept(forges[name]) for name in forges}, subscribed, query)
    words = listings.search_words(query)
    matching = [each for each in subscribed if all(word in each.repo.lower() for word in words)]
    page = Paginator(matching, ROWS_ON_A_PAGE).get_page(request.GET.get("page"))
    on_a_row = {(each.service, each.repo) for each in subscribed}
    return {
        "query": query,
        "forges": [(service, version_of(connection)) for service, connection in forges.items()],
        "choices": choices[:CHOICES_SHOWN],
        "more_choices": max(len(choices) - CHOICES_SHOWN, 0),
        "subscribed": len(subscribed),
        "page": page,
        "rows": repository_rows.rows(admin, list(page), list(forges), held),
        "other_grants": [each for each in held if (each.service, each.repo) not in on_a_row],
        "users": Account.objects.filter(owner=None, retired_at=None)
        .order_by("handle")
        .values_list("handle", flat=True),
        "modes": list(Mode),
    }


@require_safe
@never_cache
@signed_in
def read_list(request: SignedInRequest, service: str) -> HttpResponse:
    """A part. The page shows the kept list and searches it, so that typing never calls the forge."""
    named = selectors.service_named(service)
    connection = selectors.access_forge(request.user, named)
    context = {"service": named, "has_teams": named not in registry.code_hosts()}
    return after_calling_out(
        request,
        lambda: listings.read(connection),
        lambda visible: render(request, "web/settings/partials/listed.html", {"visible": visible, **context}),
    )


@require_POST
@signed_in
def subscribe(request: SignedInRequest) -> HttpResponse:
    require_admin(request.user)
    new = SubscriptionRequest.parse({**filled_in(request.POST, "repo", "service"), "grant": Level.WRITE})
    return after_calling_out(
        request,
        lambda: subscriptions.look_up(request.user, new),
        lambda found: success(subscriptions.subscribe(request.user, found, new.grant).warning),
    )


@require_POST
@signed_in
def unsubscribe(request: SignedInRequest, subscription_id: int) -> HttpResponse:
    subscriptions.unsubscribe(request.user, subscription_id)
    return success()


@require_POST
@signed_in
def set_queue(request: SignedInRequest, subscription_id: int) -> HttpResponse:
    subscription = selectors.access_subscription(request.user, subscription_id)
    if not (given := filled_in(request.POST, "provider", "branch")).get("provider"):
        queues.remove_queue(subscription)
    else:
        queues.set_queue(NewQueue.parse({"repo": subscription.repo, **given}))
    return success("Saved.")


@require_POST
@signed_in
def add_grants(request: SignedInRequest) -> HttpResponse:
    require_admin(request.user)
    if not (handles := request.POST.get("account", "").replace(",", " ").replace(";", " ").split()):
        raise InvalidArgument("Write the handle of a user or an agent.", "account")
    for handle in handles:
        fields = {**filled_in(request.POST, "repo", "level", "service"), "account": handle}
        subscriptions.grant(request.user, GrantRequest.parse(fields))
    return success()


@require_POST
@signed_in
def revoke_grant(request: SignedInRequest, grant_id: int) -> HttpResponse:
    subscriptions.revoke(request.user, grant_id)
    return success()
