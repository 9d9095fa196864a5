"""Top-level comments on Linear. The client chooses a comment's id, which makes posting safe to repeat."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from compass.refs import Ref
from forge.providers.errors import CommentGoneError, NotFoundError, PermanentError
from forge.providers.linear.api import LinearApi
from forge.providers.linear.reader import Identifier
from forge.providers.replies import Reply, dig
from forge.providers.types import Comment, PostKey

LOCATE = "query LocateIssue($id: String!) { issue(id: $id) { id identifier } }"
READ = "query ReadComment($id: String!) { comment(id: $id) { id url issue { id } } }"
CREATE = """
mutation CreateComment($input: CommentCreateInput!) { commentCreate(input: $input) { success comment { id url } } }
"""
UPDATE = """
mutation UpdateComment($id: String!, $input: CommentUpdateInput!) {
  commentUpdate(id: $id, input: $input) { success comment { id url } }
}
"""
DELETE = "mutation DeleteComment($id: String!) { commentDelete(id: $id) { success } }"


class _Issue(BaseModel):
    id: str
    identifier: Identifier


class _Comment(BaseModel):
    id: str
    url: str = Field(pattern="^https?://")

    def comment(self) -> Comment:
        return Comment(self.id, self.url)


@dataclass(frozen=True)
class LinearComments:
    api: LinearApi
    ref: Ref
    issue_id: str

    @classmethod
    def locate(cls, api: LinearApi, ref: Ref) -> Self:
        try:
            issue = api.run(LOCATE, id=str(ref)).read(_Issue, "data", "issue")
        except NotFoundError:
            raise NotFoundError(f"Linear has no {ref}, or Compass's credentials cannot see it.") from None
        return cls(api, Ref.from_stored(issue.identifier), issue.id)

    def post(self, key: PostKey, body: str) -> Comment:
        """If an earlier attempt made the comment, it gets this body."""
        new = {"id": str(key.id), "issueId": self.issue_id, "body": body}
        try:
            return _written(self.api.run(CREATE, input=new), "commentCreate")
        except PermanentError as refusal:
            if "already exists" not in str(refusal):
                raise
        if self._read(str(key.id)) is None:
            raise CommentGoneError(self.ref)
        return self.edit(str(key.id), body)

    def edit(self, comment_id: str, body: str) -> Comment:
        try:
            return _written(self.api.run(UPDATE, id=comment_id, input={"body": body}), "commentUpdate")
        except NotFoundError:
            if self._read(comment_id) is None:  # A write to an archived issue fails in the same words.
                raise CommentGoneError(self.ref) from None
            raise

    def delete(self, comment_id: str) -> None:
        try:
            reply = self.api.run(DELETE, id=comment_id)
        except NotFoundError:
            if self._read(comment_id) is not None:
                raise PermanentError(f"Linear kept the comment on {self.ref}. The issue may be archived.") from None
        else:
            if dig(reply.json, "data", "commentDelete", "success") is not True:
                raise reply.failure("did not confirm the deletion")

    def find(self, key: PostKey, since: datetime) -> list[Comment]:
        return [comment] if (comment := self._read(str(key.id))) else []

    def _read(self, comment_id: str) -> Comment | None:
        """The comment with that id, if it is on this issue."""
        try:
            reply = self.api.run(READ, id=comment_id)
        except NotFoundError:
            return None
        comment = reply.read(_Comment, "data", "comment")
        return comment.comment() if dig(reply.json, "data", "comment", "issue", "id") == self.issue_id else None


def _written(reply: Reply, mutation: str) -> Comment:
    if dig(reply.json, "data", mutation, "success") is not True:
        raise reply.failure("did not confirm the comment")
    return reply.read(_Comment, "data", mutation, "comment").comment()
