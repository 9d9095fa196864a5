"""Linear as a `Tracker`. The protocol documents each method, and the neighbouring modules make the requests."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from compass.core.errors import InvalidArgument
from compass.core.fence import quoted
from compass.refs import Ref
from forge.observations import IssueObservation
from forge.providers.base import Tracker
from forge.providers.errors import NotFoundError
from forge.providers.linear import account
from forge.providers.linear.comments import LinearComments
from forge.providers.linear.issues import Issues, Status
from forge.providers.linear.reader import RowReader, find_team
from forge.providers.types import (
    AccessProblem,
    Authorize,
    IssueFields,
    Item,
    ListedIssue,
    ListedRepository,
    Listing,
    Post,
    PostKey,
    RepositoryInfo,
    Standing,
    Workspace,
)

STATUS_TYPES = {"open": "unstarted", "closed": "completed"}


class Linear(RowReader, Tracker):
    def check_credentials(self) -> None:
        self.workspace()

    def check_access(self, repo: str, *, to_comment: bool) -> AccessProblem | None:
        try:
            self.look_up([repo])
        except NotFoundError as error:
            return AccessProblem(str(error), "Give the credentials that team, or unsubscribe it.")
        return None

    def look_up(self, repos: Sequence[str]) -> Workspace:
        organization, teams = self.workspace()
        return Workspace({key: RepositoryInfo(key, find_team(teams, key).id) for key in repos}, organization.url_key)

    def standing(self) -> Standing:
        return account.standing(self.api)

    def list_repositories(self) -> Iterator[ListedRepository]:
        return account.teams(self.api)

    def get_repository(self, repo: str) -> RepositoryInfo:
        team = Issues(self.api).team(repo)
        return RepositoryInfo(team.key, team.id)

    def get_item(self, ref: Ref, authorize: Authorize) -> Item:
        item = Issues(self.api).read(ref)
        authorize(item.ref.repo, "")
        return item

    def list_issues(
        self, repo: str, *, state: str, labels: Sequence[str], page: int, authorize: Authorize
    ) -> Listing[ListedIssue]:
        authorize(repo, "")
        return Issues(self.api).page(repo, state, labels, page)

    def list_comments(self, ref: Ref, page: int, size: int, authorize: Authorize) -> Listing[Post]:
        present, comments = Issues(self.api).comments(ref, page, size)
        authorize(present.repo, "")
        return comments

    def create_issue(self, repository: RepositoryInfo, key: PostKey, fields: IssueFields) -> IssueObservation:
        issues = Issues(self.api)
        return issues.create({"id": str(key.id), "teamId": repository.forge_id, **_input(issues, repository, fields)})

    def find_created(self, repo: str, key: PostKey, *, since: datetime, head_branch: str) -> IssueObservation | None:
        return next(self.issues_by_id([str(key.id)]), None)

    def update_issue(self, issue: Item, fields: IssueFields) -> IssueObservation:
        seen, issues = issue.observation, Issues(self.api)
        assert seen is not None
        change = _input(issues, RepositoryInfo(seen.ref.repo, seen.repo_id), fields)
        if fields.state and fields.state.lower() != seen.state:  # "open" must not send work in progress back to Todo.
            change["stateId"] = _status_called(fields.state, issues.statuses(seen.repo_id)).id
        return issues.update(seen.forge_id, change) if change else seen

    def comments_on(self, item: Item) -> LinearComments:
        return LinearComments(self.api, item.ref, item.post.id)

    def locate_comments(self, ref: Ref) -> LinearComments:
        return LinearComments.locate(self.api, ref)


def _input(issues: Issues, team: RepositoryInfo, fields: IssueFields) -> dict[str, Any]:
    """The members that creating and changing an issue have in common. A null clears a field."""
    texts = {"title": fields.title, "description": fields.body}
    members: dict[str, Any] = {name: text for name, text in texts.items() if text}
    if fields.labels is not None:
        known = issues.label_ids(team.forge_id, fields.labels) if fields.labels else {}
        if unknown := [label for label in fields.labels if label.lower() not in known]:
            raise InvalidArgument(f"{team.name} has no label {quoted(unknown[0][:80])}.", "labels")
        members["labelIds"] = [*known.values()]
    if fields.assignee is not None:
        members["assigneeId"] = _user_called(issues, fields.assignee) if fields.assignee else None
    if fields.parent or fields.remove_parent:
        members["parentId"] = fields.parent.post.id if fields.parent else None
    return members


def _user_called(issues: Issues, name: str) -> str:
    ids = issues.user_ids(name)
    if len(ids) != 1:
        how_many = "several users" if ids else "no user"
        raise InvalidArgument(f"Linear has {how_many} called {quoted(name[:80])}. Give an email address.", "assignee")
    return ids[0]


def _status_called(name: str, statuses: list[Status]) -> Status:
    wanted = _normalized(name)
    named = [status for status in statuses if _normalized(status.name) == wanted]
    for status in named or [status for status in statuses if status.type == STATUS_TYPES.get(wanted)]:
        return status
    options = ", ".join(quoted(status.name) for status in statuses)
    raise InvalidArgument(f"state should be open, closed or one of {options}, not {quoted(name[:80])}.", "state")


def _normalized(name: str) -> str:
    return " ".join(name.lower().replace("_", " ").replace("-", " ").split())
