"""The sections of Settings. Each has a template of its name, and a module with its context and its actions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from compass.accounts.sessions import signed_in
from compass.core.errors import NotFound, PermissionDenied
from compass.web.layout import Layout
from compass.web.request import SignedInRequest
from compass.web.views import (
    connections,
    cost,
    forge_accounts,
    mirrors,
    my_agents,
    my_tokens,
    notifications,
    people,
    repositories,
    sign_in_methods,
    teammates,
)


@dataclass(frozen=True)
class Section:
    label: str
    group: str
    """Its heading in the navigation. The sections of a group stand together in `SECTIONS`."""
    context: Callable[[SignedInRequest], dict[str, Any]]
    admins_only: bool = False


SECTIONS = {
    "connections": Section("Connections", "Forges", connections.settings_section),
    "repositories": Section("Repositories", "Forges", repositories.settings_section, admins_only=True),
    "mirroring": Section("Issue mirroring", "Forges", mirrors.settings_section),
    "forge-accounts": Section("Forge accounts", "Forges", forge_accounts.settings_section),
    "agents": Section("My agents", "Fleet", my_agents.settings_section),
    "teammates": Section("Teammates", "Fleet", teammates.settings_section),
    "cost": Section("Cost", "Fleet", cost.settings_section),
    "notifications": Section("Notifications", "Account", notifications.settings_section),
    "tokens": Section("My tokens", "Account", my_tokens.settings_section),
    "password": Section("Sign-in", "Account", sign_in_methods.settings_section),
    "people": Section("People", "Tenant", people.settings_section, admins_only=True),
}


@require_safe
@never_cache
@signed_in
def show_section(request: SignedInRequest, section: str = "connections") -> HttpResponse:
    if section not in SECTIONS:
        raise NotFound("There is no such page of settings.")
    allowed = {name: each for name, each in SECTIONS.items() if request.user.is_admin or not each.admins_only}
    if section not in allowed:
        raise PermissionDenied("This page is for tenant admins.")
    context = {
        "layout": Layout.for_user(request.user),
        "sections": [{"name": name, "label": each.label, "group": each.group} for name, each in allowed.items()],
        "section": section,
        "heading": allowed[section].label,
        **allowed[section].context(request),
    }
    return render(request, f"web/settings/{section}.html", context)
