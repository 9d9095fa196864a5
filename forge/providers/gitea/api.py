"""Gitea's REST API: its address, its token, its paging and its refusals."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, RootModel

from forge.providers.errors import ForgeError, NotFoundError, RetryableError
from forge.providers.gitea.payloads import Repository, User
from forge.providers.http import DEADLINE_SECONDS, ApiRequest, Caller, Transport
from forge.providers.replies import Reply, dig
from forge.providers.types import Listing

ShapeT = TypeVar("ShapeT", bound=BaseModel)

API_PATH = "/api/v1"
PAGE_SIZE = 50
"""The most that Gitea sends, unless its administrator has changed that."""


def site_url(url: str) -> str:
    """The setting is the site's address, but people also give the API's."""
    return url.rstrip("/").removesuffix(API_PATH)


class GiteaTransport(Transport):
    service = "Gitea"
    headers = {"Accept": "application/json"}

    def refusal_reason(self, reply: Reply) -> str:
        return str(dig(reply.json, "message") or "")

    def _refusal(self, reply: Reply) -> ForgeError:
        """A proxy answers 404 while Gitea is down, and that must not pass for a deleted issue."""
        error = super()._refusal(reply)
        if isinstance(error, NotFoundError) and not self.refusal_reason(reply):
            return RetryableError(f"Gitea's API did not answer at {self.api_url} (HTTP {reply.status}).")
        return error


class GiteaApi:
    def __init__(self, url: str, token: str, *, deadline: float = DEADLINE_SECONDS) -> None:
        self.site_url = site_url(url)
        self.transport = GiteaTransport(self.site_url + API_PATH, deadline=deadline)
        self._caller = Caller({"Authorization": f"Bearer {token}"})

    @cached_property
    def own_id(self) -> int:
        """The id of the token's account, which outlives a change of its name."""
        return self.get("/user").read(User).id

    def repository(self, repo: str) -> Repository:
        """Follows a rename or a transfer."""
        try:
            return self.get(f"/repos/{repo}").read(Repository)
        except NotFoundError:
            raise NotFoundError(f"Gitea has no repository {repo}, or Compass's account cannot see it.") from None

    def get(self, path: str, **params: str | int) -> Reply:
        return self.transport.request(ApiRequest("GET", self.transport.api_url + path, params=params), self._caller)

    def download(self, path: str, *, keep_first: int | None = None, keep_last: int | None = None) -> Reply:
        call = ApiRequest("GET", self.transport.api_url + path, keep_first=keep_first, keep_last=keep_last)
        return self.transport.request(call, self._caller)

    def write(self, method: str, path: str, json: Any = None) -> Reply:
        call = ApiRequest(method, self.transport.api_url + path, json=json, writes=True)
        return self.transport.request(call, self._caller)

    def unpaged(self, shape: type[ShapeT], path: str, **params: str | int) -> list[ShapeT]:
        """Returns one of the lists that Gitea always sends whole."""
        return _rows(self.get(path, **params), shape)

    def page(self, shape: type[ShapeT], path: str, page: int, **params: str | int) -> Listing[ShapeT]:
        reply = self.get(path, page=page, limit=PAGE_SIZE, **params)
        return Listing(_rows(reply, shape), bool(reply.next_url) or reply.headers.get("X-HasMore") == "true")

    def every(self, shape: type[ShapeT], path: str, *, under: str = "", **params: str | int) -> Iterator[ShapeT]:
        """Counts rows, since some lists have no `Link` header. `under` is the member of the reply that holds them."""
        count = 0
        for index in self.transport.page_budget():
            reply = self.get(path, page=index + 1, limit=PAGE_SIZE, **params)
            rows = _rows(reply, shape, under)
            yield from rows
            count += len(rows)
            if not rows or count >= (reply.number("X-Total-Count") or count + 1):
                return


def _rows(reply: Reply, shape: type[ShapeT], under: str = "") -> list[ShapeT]:
    """Gitea writes some empty lists as null."""
    if under and isinstance(reply.json, dict) and reply.json.get(under, []) is None:
        return []
    rows: list[ShapeT] = reply.read(RootModel[list[shape]], *filter(None, [under])).root  # type: ignore[valid-type]
    return rows
