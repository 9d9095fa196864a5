"""Creates and changes issues on GitHub."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, Field

from compass.core.errors import InvalidArgument
from compass.core.fence import quoted
from compass.refs import Ref
from forge.providers.errors import NotFoundError, PermanentError
from forge.providers.github import payloads
from forge.providers.github.api import GitHubApi
from forge.providers.types import IssueFields


class IssueAddress(BaseModel):
    id: int
    number: payloads.Number
    repository_url: str = Field(pattern=r"/repos/[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+$")

    @property
    def ref(self) -> Ref:
        return Ref("/".join(self.repository_url.lower().split("/")[-2:]), self.number)


class _User(BaseModel):
    login: payloads.Word


class _Label(BaseModel):
    name: payloads.Word


class _Issue(IssueAddress):
    labels: list[_Label]
    assignees: list[_User] | None = None

    def lacks(self, fields: IssueFields) -> list[str]:
        """GitHub ignores labels and assignees from someone who cannot push, and still answers 200."""
        labels, assignees = {each.name for each in self.labels}, ",".join(each.login for each in self.assignees or ())
        ignored = {
            "labels": fields.labels is not None and labels != {label.lower() for label in fields.labels},
            "assignee": fields.assignee is not None and assignees != fields.assignee.lower(),
        }
        return [name for name, is_ignored in ignored.items() if is_ignored]


@dataclass(frozen=True)
class IssueWrites:
    api: GitHubApi
    repo: str

    def create(self, fields: IssueFields) -> Ref:
        new = self._members(fields)
        if fields.parent:
            new["parent_issue_id"] = self._get(fields.parent.ref).id
        return Ref(self.repo, self.api.rest("POST", self.repo, "/issues", json=new).read(IssueAddress).number)

    def update(self, number: int, fields: IssueFields) -> None:
        ref, members = Ref(self.repo, number), self._members(fields)
        if members:
            issue = self.api.rest("PATCH", self.repo, f"/issues/{number}", json=members).read(_Issue)
            if ignored := issue.lacks(fields):
                raise PermanentError(f"GitHub ignored the {' and '.join(ignored)}, which take push access to set.")
        if fields.parent or fields.remove_parent:
            try:
                self._set_parent(ref, fields.parent.ref if fields.parent else None)
            except PermanentError as error:
                done = "The other fields were set. " if members else ""
                raise PermanentError(f"{done}Setting the parent of {ref} failed. {error}") from None

    def _members(self, fields: IssueFields) -> dict[str, Any]:
        state = fields.open_or_closed("GitHub")
        members = {"title": fields.title, "body": fields.body, "state": state, "labels": fields.labels}
        if fields.assignee is not None:
            members["assignees"] = [self._assignable(fields.assignee)] if fields.assignee else []
        return {name: value for name, value in members.items() if value is not None}

    def _assignable(self, login: str) -> str:
        refusal = InvalidArgument(f"{quoted(login[:80])} is no login that {self.repo} can assign to.", "assignee")
        if not login.strip("."):  # In a path, these would lead to another route.
            raise refusal
        try:
            self.api.rest("GET", self.repo, f"/assignees/{quote(login, safe='')}")
        except NotFoundError:
            raise refusal from None
        return login

    def _set_parent(self, ref: Ref, parent: Ref | None) -> None:
        try:
            present = self._get(ref, "/parent").ref
        except NotFoundError:
            present = None
        if present == parent:  # GitHub refuses to add a sub-issue twice.
            return
        child = {"sub_issue_id": self._get(ref).id}
        if parent:
            path = f"/issues/{parent.number}/sub_issues"
            self.api.rest("POST", parent.repo, path, json=child | {"replace_parent": True})
        elif present:
            self.api.rest("DELETE", present.repo, f"/issues/{present.number}/sub_issue", json=child)

    def _get(self, ref: Ref, relation: str = "") -> IssueAddress:
        return self.api.rest("GET", ref.repo, f"/issues/{ref.number}{relation}").read(IssueAddress)
