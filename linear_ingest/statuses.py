"""Maps a Linear status to an `issue_state`."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from forge.observations import IssueState

ARCHIVE_AFTER = timedelta(hours=24)

BY_TYPE = {
    "triage": IssueState.BACKLOG,
    "backlog": IssueState.BACKLOG,
    "unstarted": IssueState.TODO,
    "started": IssueState.IN_PROGRESS,
    "completed": IssueState.DONE,
    "canceled": IssueState.DONE,
    "duplicate": IssueState.DONE,
}
ANY_TEAM = ""

Rules = Mapping[tuple[str, str], IssueState]
"""By team and by status, as `fold` spells it."""


class Standing(NamedTuple):
    state: IssueState
    done_at: datetime | None = None


def fold(status: str) -> str:
    return " ".join(status.casefold().split())


def meaning(rules: Rules, *, team: str, status: str, type: str) -> IssueState | None:
    """None for a type that Linear added later and no rule covers."""
    return rules.get((team, fold(status))) or rules.get((ANY_TEAM, fold(status))) or BY_TYPE.get(type)


def move(standing: Standing, to: IssueState | None, *, finished_at: datetime, now: datetime) -> Standing:
    """Returns the new state. The day until archiving counts from the first done, so a second done changes nothing."""
    if to != IssueState.DONE:
        return Standing(to) if to else standing
    done_at = standing.done_at or finished_at
    return Standing(IssueState.ARCHIVED if now - done_at >= ARCHIVE_AFTER else IssueState.DONE, done_at)
