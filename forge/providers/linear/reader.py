"""Reads the Linear issues that Compass stores, and the teams that they belong to."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated, Any

from pydantic import AwareDatetime, Field

from compass.refs import Ref
from forge.observations import ForgeState, IssueObservation, WorkflowState
from forge.providers.errors import NotFoundError
from forge.providers.linear.api import LinearApi
from forge.providers.replies import CamelShape, Lenient, Page

FINISHED_TYPES = ("completed", "canceled", "duplicate")
PAGE_SIZE = 100

WORKSPACE = """
query Workspace($after: String) {
  organization { id urlKey }
  teams(first: 250, after: $after) { pageInfo { hasNextPage endCursor } nodes { id key } }
}
"""

ISSUE_ROW = """
id identifier previousIdentifiers title url createdAt updatedAt completedAt canceledAt archivedAt trashed
team { id key }
state { id type name }
"""

# Paging by creation keeps an issue that is edited meanwhile from jumping to a page already read.
ISSUES = f"""
query Issues($filter: IssueFilter!, $first: Int!, $after: String) {{
  issues(filter: $filter, first: $first, after: $after, orderBy: createdAt, includeArchived: true) {{
    pageInfo {{ hasNextPage endCursor }}
    nodes {{ {ISSUE_ROW} }}
  }}
}}
"""

Identifier = Annotated[str, Field(pattern="^[A-Z0-9]{1,50}-[1-9][0-9]{0,14}$")]


class Organization(CamelShape):
    id: str
    url_key: str = Field(pattern=r"^[^/?#{}\s]+$")


class Team(CamelShape):
    id: str
    key: str = Field(pattern="^[A-Z0-9]{1,50}$")


class IssueRow(CamelShape):
    id: str
    identifier: Identifier
    previous_identifiers: list[Identifier]
    title: str
    url: str = Field(pattern="^https?://")
    created_at: AwareDatetime
    updated_at: AwareDatetime
    completed_at: AwareDatetime | None
    canceled_at: AwareDatetime | None
    archived_at: AwareDatetime | None
    trashed: bool | None
    team: Team
    state: WorkflowState

    def observation(self, observed_at: datetime) -> IssueObservation:
        if self.archived_at or self.trashed:
            state = ForgeState.ARCHIVED
        else:
            state = ForgeState.CLOSED if self.state.type in FINISHED_TYPES else ForgeState.OPEN
        return IssueObservation(
            forge_id=self.id,
            node_id=self.id,
            ref=Ref.from_stored(self.identifier),
            former_refs=tuple(map(Ref.from_stored, self.previous_identifiers)),
            repo_id=self.team.id,
            url=self.url,
            title=self.title,
            author="",
            state=state,
            workflow_state=self.state,
            cancelled=state != ForgeState.OPEN and self.state.type != "completed",
            created_at=self.created_at,
            updated_at=self.updated_at,
            closed_at=self.completed_at or self.canceled_at,
            observed_at=observed_at,
        )


class RowReader:
    def __init__(self, api: LinearApi) -> None:
        self.api = api

    def workspace(self) -> tuple[Organization, list[Team]]:
        """The organisation, and the teams that these credentials can see."""
        teams: list[Team] = []
        cursor = None
        for _ in self.api.transport.page_budget():
            reply = self.api.run(WORKSPACE, after=cursor)
            page = reply.read(Page[Team], "data", "teams")
            teams += page.nodes
            if not (cursor := page.next_cursor):
                break
        return reply.read(Organization, "data", "organization"), teams

    def team_issues(self, team_id: str, *, finished_since: datetime) -> Iterator[IssueObservation]:
        """What is open in the team, and whatever else changed since then."""
        # Inside an `or`, Linear takes the keys of one object as alternatives.
        unfinished = {"and": [{"state": {"type": {"nin": list(FINISHED_TYPES)}}}, {"archivedAt": {"null": True}}]}
        return self._issues({"team": {"id": {"eq": team_id}}, "or": [unfinished, *_touched(finished_since)]})

    def changed_issues(self, since: datetime) -> Iterator[IssueObservation]:
        """Lists the changes in every team, because an issue that moves leaves no trace in its old team."""
        return self._issues({"or": _touched(since)})

    def issues_by_id(self, ids: Sequence[str]) -> Iterator[IssueObservation]:
        """One that no longer exists is left out."""
        for start in range(0, len(ids), PAGE_SIZE):
            yield from self._issues({"id": {"in": list(ids[start : start + PAGE_SIZE])}})

    def _issues(self, conditions: dict[str, Any]) -> Iterator[IssueObservation]:
        """Yields every valid issue, and raises at the end if any was invalid."""
        cursor, unreadable = None, 0
        for _ in self.api.transport.page_budget():
            reply = self.api.run(ISSUES, filter=conditions, first=PAGE_SIZE, after=cursor)
            page = reply.read(Page[Lenient[IssueRow]], "data", "issues")
            unreadable += page.nodes.count(None)
            yield from (issue.observation(reply.sent_at) for issue in page.nodes if issue)
            if not (cursor := page.next_cursor):
                break
        if unreadable:
            raise reply.failure(f"sent issues that Compass cannot read ({unreadable})")


def find_team(teams: Sequence[Team], key: str) -> Team:
    for team in teams:
        if team.key == key:
            return team
    keys = ", ".join(sorted(team.key for team in teams)[:30]) or "none"
    raise NotFoundError(f"Linear has no team {key} that Compass can see. Those that it can: {keys}.")


def _touched(since: datetime) -> list[dict[str, Any]]:
    return [{field: {"gte": since.isoformat(timespec="milliseconds")}} for field in ("updatedAt", "archivedAt")]
