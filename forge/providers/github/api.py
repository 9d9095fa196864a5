"""GitHub's REST and GraphQL APIs, called on behalf of one repository."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

from forge.providers import pacing
from forge.providers.errors import ForgeError, NotFoundError, PermanentError, TimedOutError
from forge.providers.github.auth import App, AppKey, Person, PersonalToken, RepositoryCaller
from forge.providers.github.transport import GitHubTransport
from forge.providers.http import DEADLINE_SECONDS, ApiRequest
from forge.providers.replies import Reply, dig

T = TypeVar("T")

PAGE_SIZE = 100
MISSING_PERMISSION = ("FORBIDDEN", "INSUFFICIENT_SCOPES")
DIVISORS = (1, 3, 10)
"""By how much a query is made smaller, each time that it times out."""
STAYS_SMALLER_SECONDS = 1800


class _User(BaseModel):
    login: str


class _App(BaseModel):
    slug: str


class MissingPermissionError(PermanentError):
    def __init__(self, message: str, fields: list[str]) -> None:
        super().__init__(message)
        self.fields = fields
        """The path to what was refused."""


class GitHubApi:
    """Keep one for as long as the credential lasts: it holds connections, tokens and rate-limit pauses."""

    def __init__(self, api_url: str, credential: AppKey | PersonalToken, *, deadline: float = DEADLINE_SECONDS) -> None:
        self.transport = GitHubTransport(api_url, deadline=deadline)
        self.identity = App(credential, self.transport) if isinstance(credential, AppKey) else Person(credential)
        self.check_download: Callable[[str], None] = lambda link: None
        """Raises if Compass may not fetch a link that this GitHub gives."""
        self._smaller: dict[tuple[str, str], tuple[int, float]] = {}

    def check_credential(self) -> None:
        reply = self._about_caller("/app" if isinstance(self.identity, App) else "/user")
        if not isinstance(dig(reply.json, "id"), int):
            raise reply.failure("sent a reply that Compass cannot read")

    def own_login(self) -> str:
        if isinstance(self.identity, App):
            return f"{self._about_caller('/app').read(_App).slug}[bot]"
        return self._about_caller("/user").read(_User).login

    def rest(self, method: str, repo: str, path: str, *, json: Any = None) -> Reply:
        call = ApiRequest(method, self._url(repo, path), json=json, writes=method != "GET")
        return self.transport.request(call, self.identity.caller_for(repo))

    def get(self, repo: str, path: str, *, expects_link: bool = False, **params: str | int) -> Reply:
        call = ApiRequest("GET", self._url(repo, path), params=params, expects_link=expects_link)
        return self._through_current_installation(repo, lambda caller: self.transport.request(call, caller))

    def download(self, repo: str, path: str, media_type: str, most_bytes: int) -> Reply:
        call = ApiRequest("GET", self._url(repo, path), headers={"Accept": media_type}, keep_first=most_bytes)
        return self.transport.request(call, self.identity.caller_for(repo))

    def rest_pages(self, repo: str, path: str, params: Mapping[str, str] | None = None) -> Iterator[Reply]:
        call = ApiRequest("GET", self._url(repo, path), params={"per_page": PAGE_SIZE, **(params or {})})
        return self.transport.pages(call, self.identity.caller_for(repo))

    def query(self, repo: str, document: str, **variables: Any) -> Reply:
        """Runs a query about `repository(owner: $owner, name: $name)`. Errors further in are left to the caller."""
        owner, name = repo.split("/")
        body = {"query": document, "variables": {"owner": owner, "name": name, **variables}}

        def ask(caller: RepositoryCaller) -> Reply:
            with pacing.counted(self.transport.service, caller.bucket):
                reply = self.transport.request(ApiRequest("POST", self.transport.graphql_url, json=body), caller)
            if error := next(filter(_means_too_large, reply.graphql_errors), None):
                raise TimedOutError(f"GitHub could not answer: {reply.quote(error.get('message'))}.")
            if isinstance(dig(reply.json, "data", "repository"), dict):
                return reply
            if not reply.graphql_errors:
                raise reply.failure("sent a reply that Compass cannot read")
            if reply.graphql_errors[0].get("type") == "NOT_FOUND":
                raise NotFoundError(f"GitHub has no repository {repo}, or Compass's credentials cannot see it.")
            raise graphql_failure(reply, reply.graphql_errors[0])

        return self._through_current_installation(repo, ask)

    def whole_query(self, repo: str, document: str, **variables: Any) -> Reply:
        """A `query` of which no part may fail."""
        reply = self.query(repo, document, **variables)
        for error in reply.graphql_errors:
            if error.get("type") == "NOT_FOUND":
                raise NotFoundError(f"GitHub says: {reply.quote(error.get('message'))}.")
            raise graphql_failure(reply, error)
        return reply

    def smaller_on_timeout(self, repo: str, name: str, ask: Callable[[int], T]) -> T:
        """Runs `ask`, which divides the size of its query by the number given, at ever smaller sizes until one works.

        That size is kept for a while for the query of this `name`, since GitHub charges for each timeout.
        """
        least, until = self._smaller.get((repo, name), (1, 0))
        divisors = [each for each in DIVISORS if each >= least or until < time.monotonic()]
        for divisor in divisors:
            try:
                answer = ask(divisor)
                break
            except TimedOutError:
                if divisor == divisors[-1]:
                    raise
        if divisor != divisors[0]:
            self._smaller[repo, name] = divisor, time.monotonic() + STAYS_SMALLER_SECONDS
        return answer

    def page_query(self, repo: str, document: str, *, most: int = PAGE_SIZE, **variables: Any) -> Reply:
        """A `whole_query` for one page of a list, whose length is the variable `$first`."""
        return self.smaller_on_timeout(
            repo,
            document,
            lambda divisor: self.whole_query(repo, document, first=min(most, PAGE_SIZE // divisor), **variables),
        )

    def mutate(self, repo: str, document: str, *, needs: str, **variables: Any) -> Reply:
        """`needs` names the permissions, since a refusal over GraphQL does not."""
        call = ApiRequest(
            "POST", self.transport.graphql_url, json={"query": document, "variables": variables}, writes=True
        )
        reply = self.transport.request(call, self.identity.caller_for(repo))
        for error in reply.graphql_errors:
            words = reply.quote(error.get("message"))
            if error.get("type") in MISSING_PERMISSION:
                raise PermanentError(f"GitHub refused the request: {words} (it needs {needs}).")
            if error.get("type") in ("NOT_FOUND", "UNPROCESSABLE"):
                raise PermanentError(f"GitHub refused the request: {words}.")
            raise reply.failure(f"could not answer: {words}")
        return reply

    def _through_current_installation(self, repo: str, ask: Callable[[RepositoryCaller], T]) -> T:
        caller = self.identity.caller_for(repo)
        try:
            return ask(caller)
        except NotFoundError:
            # The repository may have been transferred, or the App installed afresh.
            if not self.identity.forget(repo) or (current := self.identity.caller_for(repo)) is caller:
                raise
            return ask(current)

    def _about_caller(self, path: str) -> Reply:
        return self.transport.request(ApiRequest("GET", self.transport.api_url + path), self.identity)

    def _url(self, repo: str, path: str) -> str:
        return f"{self.transport.api_url}/repos/{repo}{path}"


def graphql_failure(reply: Reply, error: Mapping[str, Any]) -> ForgeError:
    words = reply.quote(error.get("message"))
    if error.get("type") in MISSING_PERMISSION:
        fields = [part for part in error_path(error) if isinstance(part, str) and part != "nodes"]
        message = f"A permission is missing to read {reply.quote('.'.join(fields))} on GitHub: {words}."
        return MissingPermissionError(message, fields)
    return reply.failure(f"could not answer: {words}")


def error_path(error: Mapping[str, Any]) -> list[Any]:
    path = error.get("path")
    return path if isinstance(path, list) else []


def _means_too_large(error: Mapping[str, Any]) -> bool:
    timed_out = not error_path(error) and "timeout" in str(error.get("message")).lower()
    return timed_out or error.get("type") == "RESOURCE_LIMITS_EXCEEDED"
