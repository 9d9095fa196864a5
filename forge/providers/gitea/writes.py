"""Every change that an agent can make on Gitea, but for top-level comments."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from compass.core.errors import InvalidArgument, Unimplemented
from compass.core.fence import quoted
from compass.refs import Ref
from forge.providers.errors import NotFoundError, PendingReviewError, PermanentError
from forge.providers.gitea import reviews
from forge.providers.gitea.api import GiteaApi
from forge.providers.gitea.payloads import DRAFT_PREFIX, Issue, Label, PullRequest, User
from forge.providers.gitea.reviews import Review
from forge.providers.replies import Reply
from forge.providers.types import IssueFields, LineComment

EVENTS = {"comment": "COMMENT", "approve": "APPROVED", "request_changes": "REQUEST_CHANGES"}


@dataclass(frozen=True)
class Writes:
    api: GiteaApi
    repo: str

    def create_issue(self, fields: IssueFields) -> Ref:
        members = self._members(fields) | {"labels": self._label_ids(fields.labels or ())}
        reply = self._send("POST", "/issues", members, missing=f"{self.repo} has issues turned off.")
        return Ref(self.repo, reply.read(Issue).number)

    def update_issue(self, number: int, fields: IssueFields) -> None:
        members = self._members(fields)
        labels = None if fields.labels is None else self._label_ids(fields.labels)
        if members:
            self._send("PATCH", f"/issues/{number}", members).read(Issue)
        if labels is not None:
            self._send("PUT", f"/issues/{number}/labels", {"labels": labels})

    def create_pull_request(self, *, title: str, body: str, head: str, base: str, draft: bool) -> Ref:
        members = {"title": DRAFT_PREFIX * draft + title, "body": body, "head": head, "base": base}
        missing = f"{self.repo} lacks the branch {quoted(head)} or {quoted(base)}, or has pull requests turned off."
        return Ref(self.repo, self._send("POST", "/pulls", members, missing=missing).read(PullRequest).number)

    def update_pull_request(self, number: int, fields: Mapping[str, str], *, draft: bool) -> PullRequest:
        """A draft is a pull request whose title has a prefix, so a new title says which it is to be."""
        title = {"title": DRAFT_PREFIX * draft + fields["title"]} if "title" in fields else {}
        missing = f"{self.repo} has no branch {quoted(fields['base'])}." if "base" in fields else ""
        return self._send("PATCH", f"/pulls/{number}", {**fields, **title}, missing=missing).read(PullRequest)

    def set_ready(self, number: int, ready: bool) -> None:
        title = self.api.get(f"/repos/{self.repo}/pulls/{number}").read(PullRequest).plain_title
        if self.update_pull_request(number, {"title": title}, draft=not ready).draft == ready:
            raise PermanentError(f"This Gitea marks drafts with another prefix than {DRAFT_PREFIX.strip()}")

    def submit_review(
        self, number: int, *, verdict: str, body: str, comments: Sequence[LineComment], commit: str = ""
    ) -> str:
        """Returns its address."""
        self._reviews(number)
        return self._review(number, EVENTS[verdict], body, comments, commit)

    def reply(self, number: int, thread_id: str, body: str) -> str:
        """Gitea's API has no replies. A new comment on the same line shows under the thread in the list of files."""
        threads = reviews.threads(self.api, f"/repos/{self.repo}/pulls/{number}", self._reviews(number))
        first = next((comments[0] for comments in threads if comments[0].post_id == thread_id), None)
        if first is None:
            raise NotFoundError(f"{self.repo}#{number} has no such thread.")
        line = first.position or first.original_position
        comment = LineComment(first.path, line, f"{body}\n{first.reply_marker}", removed=not first.position)
        return self._review(number, EVENTS["comment"], "", [comment], "")

    def _reviews(self, number: int) -> list[Review]:
        """Raises if the token's owner has a pending one, since Gitea would publish its comments with the next."""
        found = reviews.read(self.api, f"/repos/{self.repo}/pulls/{number}")
        if any(review.state == "PENDING" and review.post(self.api.own_id).own for review in found):
            raise PendingReviewError(Ref(self.repo, number))
        return found

    def _review(self, number: int, event: str, body: str, comments: Sequence[LineComment], commit: str) -> str:
        lines = [
            {"path": each.path, "old_position" if each.removed else "new_position": each.line, "body": each.body}
            for each in comments
        ]
        review = {"event": event, "body": body, "comments": lines, "commit_id": commit}
        return self._send("POST", f"/pulls/{number}/reviews", review).read(Review).html_url

    def _members(self, fields: IssueFields) -> dict[str, Any]:
        if fields.parent or fields.remove_parent:
            raise Unimplemented("Gitea has no sub-issues. Leave out parent, and name that issue in the body.", "parent")
        given = {"title": fields.title, "body": fields.body, "state": fields.open_or_closed("Gitea")}
        members: dict[str, Any] = {name: value for name, value in given.items() if value}
        if fields.assignee is not None:
            members["assignees"] = [self._assignable(fields.assignee)] if fields.assignee else []
        return members

    def _assignable(self, login: str) -> str:
        """Gitea answers an unknown name with a 500, after it has made the other changes."""
        for user in self.api.unpaged(User, f"/repos/{self.repo}/assignees"):
            if user.login.lower() == login.lower():
                return user.login
        raise InvalidArgument(f"{quoted(login[:80])} cannot be assigned an issue of {self.repo}.", "assignee")

    def _label_ids(self, names: Sequence[str]) -> list[int]:
        """Gitea would drop an unknown label without a word."""
        wanted, ids = {name.lower(): name for name in names}, []
        labels = self._labels()
        while wanted and (label := next(labels, None)):
            if wanted.pop(label.name.lower(), None):
                ids.append(label.id)
        if wanted:
            unknown = ", ".join(quoted(name[:80]) for name in wanted.values())
            raise InvalidArgument(f"{self.repo} has no label {unknown}.", "labels")
        return ids

    def _labels(self) -> Iterator[Label]:
        yield from self.api.every(Label, f"/repos/{self.repo}/labels")
        with suppress(PermanentError):  # The owner is a person, or the token may not read organisations.
            yield from self.api.every(Label, f"/orgs/{self.repo.partition('/')[0]}/labels")

    def _send(self, method: str, path: str, members: Mapping[str, Any], *, missing: str = "") -> Reply:
        """`missing` explains a 404, which Gitea also gives for a branch or a feature that the request names."""
        try:
            return self.api.write(method, f"/repos/{self.repo}{path}", members)
        except NotFoundError:
            if missing:
                raise PermanentError(missing) from None
            raise
