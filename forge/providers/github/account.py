"""What GitHub says of the credentials themselves: whose they are, what they may spend, and what they can see."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import BaseModel, RootModel

from forge.providers.errors import NotFoundError
from forge.providers.github import diagnosis
from forge.providers.github.api import PAGE_SIZE, GitHubApi
from forge.providers.github.auth import App
from forge.providers.http import ApiRequest, Caller
from forge.providers.replies import Lenient, Reply, RepoName
from forge.providers.types import AccessProblem, ListedRepository, RateLimit, Standing

MOST_LIMITS_SHOWN = 5
"""Each installation of an App has limits of its own, and asking for them takes two requests."""
BUDGETS = {"graphql": "GraphQL points", "core": "REST requests"}


class _User(BaseModel):
    login: str


class _App(BaseModel):
    slug: str
    permissions: dict[str, str]


class _Installation(BaseModel):
    id: int
    account: Lenient[_User]
    suspended_at: str | None = None


class _Budget(BaseModel):
    limit: int
    remaining: int
    reset: datetime


class _Repository(BaseModel):
    full_name: RepoName
    description: str | None = None
    archived: bool = False


_Repositories = RootModel[list[Lenient[_Repository]]]


def standing(api: GitHubApi) -> Standing:
    reply = _get(api, "/app" if isinstance(api.identity, App) else "/user", api.identity)
    if not isinstance(app := api.identity, App):
        problem = diagnosis.missing_scope(reply.headers.get("X-OAuth-Scopes"))
        return Standing(reply.read(_User).login, _rate_limits(api, api.identity), _expiry(reply), problem)
    about, installations = reply.read(_App), list(_installations(api))
    name, problem = f"{about.slug}[bot]", diagnosis.missing_from_app(about.permissions, to_comment=False)
    if not installations:
        remedy = "Install it on each account whose repositories you want, under Install App in its settings on GitHub."
        idle = AccessProblem("The App is not installed anywhere, or is suspended.", remedy, fatal=False)
        return Standing(name, problem=problem or idle, awaits_access=True)
    limits = [
        limit
        for each in installations[:MOST_LIMITS_SHOWN]
        for limit in _rate_limits(api, app.installation(each.id), f" for {each.account.login}" if each.account else "")
    ]
    return Standing(name, limits, problem=problem)


def repositories(api: GitHubApi) -> Iterator[ListedRepository]:
    if isinstance(app := api.identity, App):
        lists = (
            page.read(_Repositories, "repositories")
            for each in _installations(api)
            for page in _pages(api, "/installation/repositories", app.installation(each.id))
        )
    else:
        lists = (page.read(_Repositories) for page in _pages(api, "/user/repos", api.identity, sort="pushed"))
    for found in lists:
        for each in filter(None, found.root):
            yield ListedRepository(each.full_name, each.description or "", each.archived)


def _installations(api: GitHubApi) -> Iterator[_Installation]:
    for page in _pages(api, "/app/installations", api.identity):
        yield from (each for each in page.read(RootModel[list[_Installation]]).root if not each.suspended_at)


def _rate_limits(api: GitHubApi, caller: Caller, whose: str = "") -> list[RateLimit]:
    try:
        reply = _get(api, "/rate_limit", caller)
    except NotFoundError:  # An Enterprise Server has none unless its administrator turns them on.
        return []
    budgets = {words: reply.read(_Budget, "resources", name) for name, words in BUDGETS.items()}
    return [RateLimit(words + whose, each.remaining, each.limit, each.reset) for words, each in budgets.items()]


def _expiry(reply: Reply) -> datetime | None:
    """The header ends in `UTC` or in an offset."""
    text = reply.headers.get("GitHub-Authentication-Token-Expiration", "").replace("UTC", "+0000")
    with suppress(ValueError):
        return datetime.strptime(text, "%Y-%m-%d %H:%M:%S %z").astimezone(UTC)
    return None


def _get(api: GitHubApi, path: str, caller: Caller) -> Reply:
    return api.transport.request(ApiRequest("GET", api.transport.api_url + path), caller)


def _pages(api: GitHubApi, path: str, caller: Caller, **params: str) -> Iterator[Reply]:
    call = ApiRequest("GET", api.transport.api_url + path, params={"per_page": PAGE_SIZE, **params})
    return api.transport.pages(call, caller)
