"""Top-level comments on Gitea. It has no idempotency key, so a comment is found again by the marker at its end."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from compass.refs import Ref
from forge.providers.errors import CommentGoneError, NotFoundError
from forge.providers.gitea.api import GiteaApi
from forge.providers.gitea.payloads import Authored
from forge.providers.replies import Reply
from forge.providers.types import Comment, Post, PostKey


@dataclass(frozen=True)
class GiteaComments:
    api: GiteaApi
    ref: Ref

    def post(self, key: PostKey, body: str) -> Comment:
        return _comment(self.api.write("POST", f"{self._issues}/{self.ref.number}/comments", {"body": body}))

    def edit(self, comment_id: str, body: str) -> Comment:
        try:
            return _comment(self.api.write("PATCH", f"{self._issues}/comments/{comment_id}", {"body": body}))
        except NotFoundError:
            raise CommentGoneError(self.ref) from None

    def delete(self, comment_id: str) -> None:
        with suppress(NotFoundError):
            self.api.write("DELETE", f"{self._issues}/comments/{comment_id}")

    def find(self, key: PostKey, since: datetime) -> list[Comment]:
        posts = self.posts(since=since.isoformat(timespec="seconds"))
        return [Comment(post.id, post.url) for post in posts if post.own and post.body.rstrip().endswith(key.marker)]

    def posts(self, *, since: str = "") -> list[Post]:
        """Oldest first."""
        found = self.api.unpaged(Authored, f"{self._issues}/{self.ref.number}/comments", since=since)
        return [comment.post(self.api.own_id) for comment in sorted(found, key=lambda comment: comment.id)]

    @property
    def _issues(self) -> str:
        return f"/repos/{self.ref.repo}/issues"


def _comment(reply: Reply) -> Comment:
    written = reply.read(Authored)
    return Comment(str(written.id), written.html_url)
