"""Everything that happens to a REST request before its handler: credentials, budget, redirects and permissions."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from tests.fakes.github import limits
from tests.fakes.github.accounts import Token
from tests.fakes.github.auth import authenticate_app, authenticate_token
from tests.fakes.github.errors import moved, not_found, refusal
from tests.fakes.github.repository import Repository
from tests.fakes.routing import Routes
from tests.fakes.wire import RefusalError, Reply, Request

if TYPE_CHECKING:
    from tests.fakes.github.server import FakeGitHub

REPOSITORY_PATH = re.compile(r"/(?:repos/(?P<name>[^/]+/[^/]+)|repositories/(?P<id>\d+))(?P<rest>/.*)?")

routes = Routes()


@dataclass
class Call:
    """`token` is None on a route for the App itself, and `repo` on one outside any repository."""

    github: FakeGitHub
    request: Request
    base: str
    path: str
    token: Token | None = None
    repo: Repository | None = None

    def url_by_id(self, query: dict[str, Any]) -> str:
        """Where redirects and `Link` headers point: for a route of a repository, under `/repositories/{id}`."""
        scoped = REPOSITORY_PATH.fullmatch(self.path)
        path = f"/repositories/{self.repo.id}{scoped['rest'] or ''}" if scoped else self.path
        return self.base + path + (f"?{urlencode(query)}" if query else "")


def route(method: str, template: str, *, as_app: bool = False, needs: str = "metadata=read") -> Callable:
    """A template that starts with `/repo` is served under `/repos/{owner}/{name}` and `/repositories/{id}`.

    `as_app` routes take the App's JWT. `needs` is spelt as in `X-Accepted-GitHub-Permissions`, with `;` for "or".
    """

    def register(handler: Callable[..., Reply]) -> Callable[..., Reply]:
        def guarded(call: Call, **parameters: str) -> Reply:
            if as_app:
                authenticate_app(call.github, call.request)
            else:
                _authenticate_and_charge(call)
            _find_repository(call)
            if call.token and not any(call.token.may(*each.strip().split("=")) for each in needs.split(";")):
                raise refusal(403, call.token.denial, {"X-Accepted-GitHub-Permissions": needs})
            return handler(call, **parameters)

        routes.add(method, template)(guarded)
        return handler

    return register


def answer(github: FakeGitHub, request: Request, prefix: str) -> Reply:
    call = Call(github, request, github.url + prefix, request.path.removeprefix(prefix))
    scoped = REPOSITORY_PATH.fullmatch(call.path)
    handler, parameters = routes.find(request.method, f"/repo{scoped['rest'] or ''}" if scoped else call.path)
    try:
        reply = handler(call, **parameters)
    except RefusalError as error:
        reply = error.reply
    if call.token:
        reply.headers |= limits.budget_headers(call.token.budgets["core"], "core") | call.token.headers
    return reply


def _authenticate_and_charge(call: Call) -> None:
    call.token = authenticate_token(call.github, call.request)
    if not call.token.budgets["core"].spend(1):
        raise RefusalError(limits.limited(call.token.budgets["core"], "core"))


def _find_repository(call: Call) -> None:
    if not (scoped := REPOSITORY_PATH.fullmatch(call.path)):
        return
    if scoped["name"]:
        call.repo = call.github.find_repo(scoped["name"])
    else:
        call.repo = next((repo for repo in call.github.repos if repo.id == int(scoped["id"])), None)
    if not call.repo or not (call.token.sees(call.repo) if call.token else call.github.installation_on(call.repo)):
        raise not_found()
    if scoped["name"] and scoped["name"].lower() != call.repo.full_name.lower():
        raise moved(call.url_by_id(call.request.query), call.request.method)
