"""Linear lets the caller choose a comment's id, which makes posting safe to repeat."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self
from uuid import UUID

from pydantic import BaseModel, Field

from compass.refs import Ref
from forge.clients.failures import NotFoundError, PermanentError
from forge.clients.linear import Linear, LinearApi
from forge.clients.linear.client import Identifier
from forge.clients.replies import Reply, dig
from forge.comments.comment import Comment, CommentGoneError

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

    def plain(self) -> Comment:
        return Comment(self.id, self.url)


@dataclass(frozen=True)
class LinearComments:
    api: LinearApi
    ref: Ref
    issue_id: str

    @classmethod
    def locate(cls, linear: Linear, ref: Ref) -> Self:
        try:
            issue = linear.api.run(LOCATE, id=str(ref)).read(_Issue, "data", "issue")
        except NotFoundError:
            raise NotFoundError(f"Linear has no {ref}, or Compass's credentials cannot see it.") from None
        return cls(linear.api, Ref.from_stored(issue.identifier), issue.id)

    def post(self, comment_id: UUID, body: str) -> Comment:
        """If an earlier attempt made the comment, it gets this body."""
        new = {"id": str(comment_id), "issueId": self.issue_id, "body": body}
        try:
            return _written(self.api.run(CREATE, input=new), "commentCreate")
        except PermanentError as refusal:
            if "already exists" not in str(refusal):
                raise
        if self.find(str(comment_id)) is None:
            raise CommentGoneError(self.ref)
        return self.edit(str(comment_id), body)

    def edit(self, comment_id: str, body: str) -> Comment:
        try:
            return _written(self.api.run(UPDATE, id=comment_id, input={"body": body}), "commentUpdate")
        except NotFoundError:
            if self.find(comment_id) is None:  # A write to an archived issue fails in the same words.
                raise CommentGoneError(self.ref) from None
            raise

    def delete(self, comment_id: str) -> None:
        with suppress(NotFoundError):
            self.api.run(DELETE, id=comment_id)

    def find(self, comment_id: str) -> Comment | None:
        """The comment with that id, if it is on this issue."""
        try:
            reply = self.api.run(READ, id=comment_id)
        except NotFoundError:
            return None
        comment = reply.read(_Comment, "data", "comment")
        return comment.plain() if dig(reply.json, "data", "comment", "issue", "id") == self.issue_id else None


def _written(reply: Reply, mutation: str) -> Comment:
    if dig(reply.json, "data", mutation, "success") is not True:
        raise reply.failure("did not confirm the comment")
    return reply.read(_Comment, "data", mutation, "comment").plain()
