"""The inputs and outputs of history."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from compass.core.paging import Page
from compass.core.periods import PeriodQuery
from compass.core.schemas import Choice, Input

LONGEST_PAGE = 500


class EntryKind(Choice):
    TASK_ADDED = "task_added"
    TASK_LINKED = "task_linked"
    """A task named one more ref. It ties the task into that ref's story, and lists leave it out unless asked."""
    TASK_STATE_CHANGED = "task_state_changed"
    TASK_DONE = "task_done"
    TASK_REMOVED = "task_removed"
    TASK_HANDED_OVER = "task_handed_over"
    TASK_RECEIVED = "task_received"
    WAIT_ENDED = "wait_ended"
    HALTED = "halted"
    HALT_ENDED = "halt_ended"
    ASK_POSTED = "ask_posted"
    ASK_ANSWERED = "ask_answered"
    ASK_WITHDRAWN = "ask_withdrawn"
    APPROVAL_DECIDED = "approval_decided"
    PULL_REQUEST_OPENED = "pull_request_opened"
    PULL_REQUEST_GATE_CHANGED = "pull_request_gate_changed"
    PULL_REQUEST_MERGED = "pull_request_merged"
    PULL_REQUEST_CLOSED = "pull_request_closed"
    AGENT_STOPPED = "agent_stopped"


TASK_KINDS = [kind for kind in EntryKind if kind.startswith("task_")]
PULL_REQUEST_KINDS = [kind for kind in EntryKind if kind.startswith("pull_request_")]


class WaitedOn(Choice):
    PEOPLE = "people"
    CI = "ci"
    AGENTS = "agents"
    EXTERNAL = "external"


def _split(given: object) -> object:
    """A list may be given as repeats of its parameter, or with commas."""
    if not isinstance(given, list):
        return given
    return [part.strip() for each in given for part in str(each).split(",") if part.strip()]


class HistoryQuery(PeriodQuery):
    agent: list[str] = Field([], max_length=500)
    ref: str = ""
    """An issue or a pull request. It also gives the entries of each task that has named it."""
    task_id: UUID | None = None
    kind: Annotated[list[EntryKind], BeforeValidator(_split)] = []
    limit: Annotated[int, Field(ge=1), AfterValidator(lambda limit: min(limit, LONGEST_PAGE))] = 100
    """At most 500."""
    cursor: str = ""


class ToolHistory(Input):
    agents: list[str] = Field([], max_length=500)
    """Default: all that you see."""
    since: str = ""
    """A time, date or span like 7d. Default: 24h, or with ref all."""
    ref: str = ""
    cursor: str = ""


class Entry(BaseModel):
    id: int
    at: datetime
    kind: EntryKind
    agent: str
    task_key: str | None
    task_id: UUID | None
    """It stays the same through a hand-over, and differs when a key is used again."""
    ref: str | None
    title: str
    state: str | None
    """The task's state, the halt's kind, the pull request's gate or the decision, after the change."""
    detail: str
    other_agent: str | None
    """The other agent of a hand-over, if the caller can see it."""
    ask_id: int | None
    waited_on: WaitedOn | None
    waited_seconds: int | None
    """With `waited_on`, on an entry that ends a wait."""


class HistoryPage(Page[Entry]):
    pass
