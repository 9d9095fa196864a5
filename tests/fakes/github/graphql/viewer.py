"""The point of view of one GraphQL request."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tests.fakes.clock import iso_seconds
from tests.fakes.github.accounts import Account, Token
from tests.fakes.github.pull_request import PullRequest
from tests.fakes.graph.executor import FieldError, Node

if TYPE_CHECKING:
    from tests.fakes.github.server import FakeGitHub


@dataclass
class Viewer:
    github: FakeGitHub
    token: Token
    _computing: dict[PullRequest, bool] = field(default_factory=dict)

    def require(self, permission: str, *, non_null: bool = False) -> None:
        if not self.token.may(permission):
            raise FieldError(self.token.denial, type="FORBIDDEN", non_null=non_null)

    def needing(self, permission: str, resolve: Callable[..., Any], *, non_null: bool = False) -> Callable[..., Any]:
        def guarded(*args: Any, **arguments: Any) -> Any:
            self.require(permission, non_null=non_null)
            return resolve(*args, **arguments)

        return guarded

    def knows_mergeability(self, pr: PullRequest) -> bool:
        """However many fields ask, one request uses up one of the pull request's unknown reads."""
        if pr not in self._computing:
            self._computing[pr] = pr.unknown_reads > 0
            pr.unknown_reads = max(0, pr.unknown_reads - 1)
        return pr.state == "open" and not self._computing[pr]

    def objects(self) -> Iterator[Any]:
        """Everything that `node(id:)` can find."""
        for repo in filter(self.token.sees, self.github.repos):
            yield repo
            yield from repo.items.values()
            for pr in repo.pull_requests:
                yield from (*pr.reviews, *pr.threads)

    def post(self, kind: str, id: str, url: str, post: Any) -> Node:
        """What every comment, review, issue and pull request has."""
        return {
            "__typename": kind,
            "id": id,
            "databaseId": post.id,
            "fullDatabaseId": str(post.id),
            "url": url,
            "body": post.body,
            "author": self.actor(post.author),
            "viewerDidAuthor": post.author is self.token.account,
            "createdAt": iso_seconds(post.created_at),
        }

    def actor(self, account: Account | None) -> Node | None:
        """GraphQL drops the "[bot]" that REST puts after a bot's login."""
        return account and {
            "__typename": account.type,
            "id": account.node_id,
            "databaseId": account.id,
            "login": account.login.removesuffix("[bot]"),
            "url": f"{self.github.web_url}/{account.login}",
        }

    def user(self, account: Account | None) -> Node | None:
        """For the fields typed User, where a bot keeps its suffix."""
        return account and self.actor(account) | {"__typename": "User", "login": account.login}


def unresolved(what: str, *, non_null: bool = False) -> FieldError:
    return FieldError(f"Could not resolve to {what}.", type="NOT_FOUND", non_null=non_null)
