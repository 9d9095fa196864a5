"""GitHub has no idempotency key, so a comment that may have been posted is found again by its last line."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from pydantic import BaseModel, Field, RootModel

from compass.refs import Ref
from forge.clients.failures import NotFoundError
from forge.clients.github import GitHub, GitHubApi
from forge.clients.github.auth import App
from forge.clients.transport import Call
from forge.comments.comment import Comment, CommentGoneError


class _User(BaseModel):
    login: str


class _App(BaseModel):
    slug: str


class _Comment(BaseModel):
    id: int
    html_url: str = Field(pattern="^https?://")
    body: str | None = None
    user: _User | None

    def plain(self) -> Comment:
        return Comment(str(self.id), self.html_url)


@dataclass(frozen=True)
class GitHubComments:
    api: GitHubApi
    ref: Ref

    @classmethod
    def locate(cls, github: GitHub, ref: Ref) -> Self:
        found = github.trace(ref)
        if found is None and github.api.identity.forget(ref.repo):  # It may be under another installation by now.
            found = github.trace(ref)
        if found is None:
            raise NotFoundError(f"GitHub has no {ref}, or Compass's credentials cannot see it.")
        return cls(github.api, found)

    def post(self, body: str) -> Comment:
        path = f"/issues/{self.ref.number}/comments"
        return self.api.rest("POST", self.ref.repo, path, json={"body": body}).read(_Comment).plain()

    def edit(self, comment_id: str, body: str) -> Comment:
        try:
            reply = self.api.rest("PATCH", self.ref.repo, f"/issues/comments/{comment_id}", json={"body": body})
        except NotFoundError:
            raise CommentGoneError(self.ref) from None
        return reply.read(_Comment).plain()

    def delete(self, comment_id: str) -> None:
        with suppress(NotFoundError):
            self.api.rest("DELETE", self.ref.repo, f"/issues/comments/{comment_id}")

    def find(self, marker: str, since: datetime) -> list[Comment]:
        """Compass's own comments that end in the marker, oldest first. It reads every page, or raises."""
        login, query = self._own_login(), {"since": f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"}
        found = {
            comment.id: comment.plain()
            for page in self.api.rest_pages(self.ref.repo, f"/issues/{self.ref.number}/comments", query)
            for comment in page.read(RootModel[list[_Comment]]).root
            if comment.user and comment.user.login == login and (comment.body or "").rstrip().endswith(marker)
        }
        return [found[comment_id] for comment_id in sorted(found)]

    def _own_login(self) -> str:
        transport, identity = self.api.transport, self.api.identity
        if isinstance(identity, App):
            return f"{transport.request(Call('GET', f'{transport.api_url}/app'), identity).read(_App).slug}[bot]"
        return transport.request(Call("GET", f"{transport.api_url}/user"), identity).read(_User).login
