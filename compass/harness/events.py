"""Hook events and replies in the one form that the rules use for every harness."""

from dataclasses import dataclass
from typing import Literal

from compass.agent.harnesses.base import Ending, Kind

SubagentStatus = Literal["running", "completed", "failed", "aborted"]


@dataclass(frozen=True)
class Launch:
    """A tool call that will start a subagent. It has the description that the start event lacks."""

    call_id: str
    agent: str
    description: str
    id: str = ""  # Known once the call has returned, in some harnesses.


@dataclass(frozen=True)
class Started:
    id: str
    agent: str
    description: str = ""


@dataclass(frozen=True)
class Ended:
    status: SubagentStatus
    id: str = ""
    agent: str = ""  # Where there is no id: the oldest running subagent of this type.


@dataclass(frozen=True)
class StillRunning:
    """Any subagent that is not among these has ended, whether or not that was reported."""

    ids: frozenset[str] = frozenset()


SubagentChange = Launch | Started | Ended | StillRunning


@dataclass(frozen=True)
class Event:
    kind: Kind
    turn_key: str = ""
    in_subagent: bool = False
    writes_board: bool = False
    moved_in: bool = False  # Until now the conversation was another agent's.
    news: SubagentChange | None = None
    ending: Ending | None = None
    failure: str = ""  # The harness's code for why the turn failed.


@dataclass(frozen=True)
class Reply:
    action: Literal["context", "block", "deny"]
    text: str
