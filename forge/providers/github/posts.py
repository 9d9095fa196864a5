"""The text of issues, pull requests, comments, reviews and threads."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import AwareDatetime, Field

from compass.refs import Ref
from forge.providers.errors import NotFoundError
from forge.providers.github import payloads
from forge.providers.github.api import GitHubApi
from forge.providers.github.queries import PAGE_INFO, REPOSITORY
from forge.providers.http import numbered_page
from forge.providers.replies import CamelShape, Nodes, Page, Reply, dig
from forge.providers.types import Item, Listing, Post, ThreadDetail

T = TypeVar("T")

POST = "id url body createdAt viewerDidAuthor author { __typename login }"
PAGING = "$first: Int!, $after: String"
PAGE = "first: $first, after: $after"
LAST_COMMENTS = f"""comments(last: $count, before: $before) @include(if: $comments) {{
  pageInfo {{ hasPreviousPage startCursor }} nodes {{ {POST} }}
}}"""


def _query(name: str, variables: str, selection: str, beside: str = "") -> str:
    repository = f"repository(owner: $owner, name: $name) {{ {REPOSITORY} {selection} }}"
    return f"query {name}($owner: String!, $name: String!, {variables}) {{ {repository} {beside} }}"


SUBJECT = _query(
    "Subject",
    "$number: Int!, $count: Int = 1, $before: String, $comments: Boolean = false",
    f"""item: issueOrPullRequest(number: $number) {{
      __typename
      ... on Issue {{ {POST} {LAST_COMMENTS} }}
      ... on PullRequest {{ {POST} isDraft {LAST_COMMENTS} }}
    }}""",
)
REVIEWS = _query(
    "Reviews",
    f"$number: Int!, {PAGING}",
    f"pullRequest(number: $number) {{ list: reviews({PAGE}) {{ {PAGE_INFO} nodes {{ {POST} }} }} }}",
)
THREADS = _query(
    "Threads",
    f"$number: Int!, {PAGING}",
    f"""pullRequest(number: $number) {{ list: reviewThreads({PAGE}) {{ {PAGE_INFO} nodes {{
      id path line isResolved isOutdated resolvedBy {{ __typename login }}
      opening: comments(first: 1) {{ nodes {{ {POST} }} }}
      latest: comments(last: 4) {{ totalCount nodes {{ {POST} }} }}
    }} }} }}""",
)
THREAD = _query(
    "Thread",
    "$id: ID!, $count: Int!, $before: String, $comments: Boolean = true",
    "",
    f"""item: node(id: $id) {{
      __typename
      ... on PullRequestReviewThread {{ pullRequest {{ id }} {LAST_COMMENTS} }}
      ... on PullRequestReview {{ pullRequest {{ id }} {POST} }}
    }}""",
)
NEW_ISSUES = _query(
    "NewIssues",
    f"$since: DateTime!, {PAGING}",
    f"list: issues(filterBy: {{since: $since}}, {PAGE}) {{ {PAGE_INFO} nodes {{ number {POST} }} }}",
)
FROM_BRANCH = _query(
    "FromBranch",
    f"$head: String!, {PAGING}",
    f"list: pullRequests(headRefName: $head, {PAGE}) {{ {PAGE_INFO} nodes {{ number {POST} }} }}",
)


class PostNode(payloads.Identified):
    url: str = Field(pattern=r"^https?://\S+$")
    body: str
    created_at: AwareDatetime
    viewer_did_author: bool
    author: payloads.Actor | None

    def post(self) -> Post:
        same = self.model_dump(include={"id", "url", "body", "created_at"})
        return Post(**same, author=self.author.login if self.author else "", own=self.viewer_did_author)


class _Item(PostNode):
    kind: Literal["Issue", "PullRequest"] = Field(alias="__typename")
    is_draft: bool = False


class _Numbered(PostNode):
    number: payloads.Number


class _Earlier(CamelShape):
    has_previous_page: bool
    start_cursor: str | None


class _LastComments(Nodes[PostNode]):
    page_info: _Earlier

    def newest_first(self) -> tuple[list[Post], str | None]:
        earlier = self.page_info.start_cursor if self.page_info.has_previous_page else None
        return [node.post() for node in reversed(self.nodes)], earlier


class _Latest(Nodes[PostNode], payloads.Counted):
    pass


class _Thread(payloads.ThreadNode):
    line: int | None
    opening: Nodes[PostNode]
    latest: _Latest

    def detail(self) -> ThreadDetail:
        posts = {node.id: node.post() for node in (*self.opening.nodes, *self.latest.nodes)}
        count = self.latest.total_count
        return ThreadDetail(thread=self.thread(), line=self.line, comment_count=count, posts=list(posts.values()))


class ItemReply(NamedTuple):
    item: Item
    repo_id: str
    comments: Listing[Post]
    """The page that was asked for, newest first."""


@dataclass(frozen=True)
class Posts:
    api: GitHubApi

    def item(self, ref: Ref, *, comment_page: tuple[int, int] | None = None) -> ItemReply:
        """`comment_page` is a page's number and its size."""
        replies: list[Reply] = []

        def ask(**variables: Any) -> Reply:
            replies.append(self.api.whole_query(ref.repo, SUBJECT, number=ref.number, **variables))
            return replies[-1]

        def fetch(count: int, before: str | None) -> tuple[list[Post], str | None]:
            reply = ask(comments=True, count=count, before=before)
            return reply.read(_LastComments, "data", "repository", "item", "comments").newest_first()

        comments = numbered_page(fetch, *comment_page) if comment_page else Listing([], False)
        reply = replies[-1] if replies else ask()
        repository = reply.read(payloads.Repository, "data", "repository")
        node = reply.read(_Item, "data", "repository", "item")
        present = Ref(repository.name_with_owner, ref.number)
        item = Item(ref=present, post=node.post(), is_pull_request=node.kind == "PullRequest", draft=node.is_draft)
        return ItemReply(item, str(repository.database_id), comments)

    def reviews(self, ref: Ref) -> list[Post]:
        return [node.post() for node in self._all(ref.repo, REVIEWS, PostNode, "pullRequest", number=ref.number)]

    def threads(self, ref: Ref) -> list[ThreadDetail]:
        return [node.detail() for node in self._all(ref.repo, THREADS, _Thread, "pullRequest", number=ref.number)]

    def thread(self, of: Item, thread_id: str, page: int, size: int, *, or_review: bool = False) -> Listing[Post]:
        """Newest first. An id is global, so one that belongs to any other pull request is not found."""

        def fetch(count: int, before: str | None) -> tuple[list[Post], str | None]:
            reply = self.api.whole_query(of.ref.repo, THREAD, id=thread_id, count=count, before=before)
            if dig(reply.json, "data", "item", "pullRequest", "id") == of.post.id:
                if dig(reply.json, "data", "item", "__typename") == "PullRequestReviewThread":
                    return reply.read(_LastComments, "data", "item", "comments").newest_first()
                if or_review:
                    return [reply.read(PostNode, "data", "item").post()], None
            raise NotFoundError(f"That is no thread of {of.ref}.")

        return numbered_page(fetch, page, size)

    def issues_since(self, repo: str, since: datetime) -> dict[int, Post]:
        nodes = self._all(repo, NEW_ISSUES, _Numbered, since=since.isoformat(timespec="seconds"))
        return {node.number: node.post() for node in nodes}

    def pull_requests_from(self, repo: str, branch: str) -> dict[int, Post]:
        return {node.number: node.post() for node in self._all(repo, FROM_BRANCH, _Numbered, head=branch)}

    def _all(self, repo: str, document: str, shape: type[T], *within: str, **variables: Any) -> Iterator[T]:
        cursor = None
        for _ in self.api.transport.page_budget():
            reply = self.api.page_query(repo, document, after=cursor, **variables)
            page = reply.read(Page[shape], "data", "repository", *within, "list")  # type: ignore[valid-type]
            yield from page.nodes
            if not (cursor := page.next_cursor):
                return
