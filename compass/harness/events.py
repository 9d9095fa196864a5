"""The one vocabulary into which every harness's events are translated, and the one reply they are rendered from."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

SubagentStatus = Literal["running", "completed", "failed", "aborted"]


class Kind(Enum):
    START = auto()  # A new or resumed conversation.
    COMPACTED = auto()
    PROMPT = auto()
    ECHO = auto()  # Compass's re-prompt, arriving as if it were a prompt.
    TOOL_CALL = auto()
    TOOL_RESULT = auto()
    PERMISSION_ASKED = auto()
    PERMISSION_SETTLED = auto()
    STOP = auto()
    INTERRUPTED = auto()  # The turn is over, and it is too late to object.
    END = auto()
    OTHER = auto()  # Only a sign of life, or news of a subagent.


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


SubagentNews = Launch | Started | Ended | StillRunning


@dataclass(frozen=True)
class Event:
    kind: Kind
    turn_key: str = ""
    in_subagent: bool = False
    writes_board: bool = False
    news: SubagentNews | None = None


@dataclass(frozen=True)
class Reply:
    action: Literal["context", "block", "deny"]
    text: str
