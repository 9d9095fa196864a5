"""Top-level comments on GitHub. It has no idempotency key, so a comment is found again by the marker at its end."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import BaseModel, Field, RootModel

from compass.refs import Ref
from forge.providers.errors import CommentGoneError, NotFoundError
from forge.providers.github.api import GitHubApi
from forge.providers.types import Comment, PostKey


class _User(BaseModel):
    login: str


class _Comment(BaseModel):
    id: int
    html_url: str = Field(pattern="^https?://")
    body: str | None = None
    user: _User | None

    def comment(self) -> Comment:
        return Comment(str(self.id), self.html_url)


@dataclass(frozen=True)
class GitHubComments:
    api: GitHubApi
    ref: Ref

    def post(self, key: PostKey, body: str) -> Comment:
        path = f"/issues/{self.ref.number}/comments"
        return self.api.rest("POST", self.ref.repo, path, json={"body": body}).read(_Comment).comment()

    def edit(self, comment_id: str, body: str) -> Comment:
        try:
            reply = self.api.rest("PATCH", self.ref.repo, f"/issues/comments/{comment_id}", json={"body": body})
        except NotFoundError:
            raise CommentGoneError(self.ref) from None
        return reply.read(_Comment).comment()

    def delete(self, comment_id: str) -> None:
        with suppress(NotFoundError):
            self.api.rest("DELETE", self.ref.repo, f"/issues/comments/{comment_id}")

    def find(self, key: PostKey, since: datetime) -> list[Comment]:
        """Compass's own comments that end in the marker, oldest first. It reads every page, or raises."""
        login, query = self.api.own_login(), {"since": f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"}
        found = {
            comment.id: comment.comment()
            for page in self.api.rest_pages(self.ref.repo, f"/issues/{self.ref.number}/comments", query)
            for comment in page.read(RootModel[list[_Comment]]).root
            if comment.user and comment.user.login == login and (comment.body or "").rstrip().endswith(key.marker)
        }
        return [found[comment_id] for comment_id in sorted(found)]
