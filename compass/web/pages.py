"""What every signed-in page shares: its transaction, its errors and the sidebar."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from boards.inputs import RosterQuery, Scope
from boards.roster import as_tree, roster
from compass.accounts.doors.sessions import signed_in
from compass.accounts.models import Account
from compass.core import payloads
from compass.core.errors import CompassError
from compass.web.failures import failure
from forge import selectors as forge


def page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Makes a page of `view(request, user, **path)`."""

    @signed_in
    def scoped(request: HttpRequest, **path: Any) -> HttpResponse:
        payloads.check(path)
        return view(request, cast(Account, request.user), **path)

    @never_cache
    @wraps(view)
    def shown(request: HttpRequest, **path: Any) -> HttpResponse:
        try:
            return scoped(request, **path)
        except CompassError as error:
            return failure(request, error)

    return shown


def frame(user: Account) -> dict[str, Any]:
    """The context that `base.html` needs."""
    fleet = roster(user, RosterQuery(scope=Scope.ALL, limit=5000)).results
    return {"fleet": fleet, "tree": list(as_tree(fleet)), "grammar": forge.grammar()}


def show(request: HttpRequest, template: str, context: dict[str, Any], status: int = 200) -> HttpResponse:
    return render(request, f"web/{template}.html", context, status=status)
