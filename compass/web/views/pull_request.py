"""The page of one pull request."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from compass.accounts.sessions import signed_in
from compass.core.errors import NotFound
from compass.web.request import SignedInRequest
from forge import selectors


@require_safe
@never_cache
@signed_in
def pull_request(request: SignedInRequest, owner: str, name: str, number: int) -> HttpResponse:
    ref = f"{owner}/{name}#{number}".lower()
    if not (row := selectors.rows_by_ref([ref], viewer=request.user).get(ref)):
        raise NotFound("There is no such pull request, or you have no grant on it.")
    return redirect(row.url)
