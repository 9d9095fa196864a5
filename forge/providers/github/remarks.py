"""Reads the text of new reviews and comments, and whether their authors can push."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from urllib.parse import quote

from pydantic import BaseModel

from compass.refs import Ref
from forge.observations import Remark, RemarkKind
from forge.providers.errors import PermanentError
from forge.providers.github import payloads
from forge.providers.github.api import GitHubApi, graphql_failure
from forge.providers.replies import CamelShape, Lenient, Nodes

TEXT = "id body viewerDidAuthor author { __typename login }"
REMARKS = f"""
query Remarks($owner: String!, $name: String!, $ids: [ID!]!) {{
  repository(owner: $owner, name: $name) {{ databaseId }}
  nodes(ids: $ids) {{
    ... on IssueComment {{ {TEXT} }}
    ... on PullRequestReview {{
      {TEXT} authorCanPushToRepository
      comments(first: 100) {{ nodes {{ body path line replyTo {{ id }} }} }}
    }}
  }}
}}
"""


class _LineComment(CamelShape):
    body: str
    path: str
    line: int | None
    reply_to: payloads.Identified | None


class _Node(payloads.Identified):
    """A top-level comment, or a review. GitHub wraps even a single reply in a review."""

    body: str
    viewer_did_author: bool
    author: payloads.Actor | None
    author_can_push_to_repository: bool | None = None
    comments: Nodes[_LineComment] | None = None

    def remarks(self, can_push: Callable[[str], bool]) -> Iterator[Remark]:
        login, is_bot = (self.author.login, self.author.kind == "Bot") if self.author else ("", False)
        if (pushes := self.author_can_push_to_repository) is None:
            pushes = bool(login) and not is_bot and can_push(login)
        remark = partial(Remark, id=self.id, author=login, own=self.viewer_did_author, is_bot=is_bot, can_push=pushes)
        yield remark(kind=RemarkKind.REVIEW if self.comments else RemarkKind.COMMENT, body=self.body)
        for each in self.comments.nodes if self.comments else ():
            kind = RemarkKind.REPLY if each.reply_to else RemarkKind.THREAD
            yield remark(kind=kind, body=each.body, path=each.path, line=each.line)


class _Permission(BaseModel):
    permission: str


def read(api: GitHubApi, ref: Ref, ids: Sequence[str]) -> list[Remark]:
    reply = api.query(ref.repo, REMARKS, ids=list(ids))
    for error in reply.graphql_errors:
        if error.get("type") != "NOT_FOUND":  # Deleted since it was listed.
            raise graphql_failure(reply, error)
    can_push = cache(partial(_can_push, api, ref.repo))
    return [
        remark for node in reply.read(Nodes[Lenient[_Node]], "data").nodes if node for remark in node.remarks(can_push)
    ]


def _can_push(api: GitHubApi, repo: str, login: str) -> bool:
    """A comment's `authorAssociation` cannot tell: it hides private members, and counts those who may only read."""
    try:
        found = api.get(repo, f"/collaborators/{quote(login, safe='')}/permission").read(_Permission)
    except PermanentError:
        return False
    return found.permission in ("admin", "write")
