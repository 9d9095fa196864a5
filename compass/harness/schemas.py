from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from boards.inputs import MAX_STEPS, StepPatch
from compass.agent import harnesses
from compass.core.paging import Page
from compass.core.schemas import Choice, Input, problem
from compass.harness.freshness import Phase

MAX_WAIT_SECONDS = 25
MAX_IDS = 1000
MAX_BRANCHES = 10

Name = Annotated[str, Field(max_length=200)]
Code = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]{0,40}$")]


class Harness(Choice):
    """The name of a supported coding agent."""

    _ignore_ = ["registered"]
    for registered in harnesses.NAMES:
        vars()[registered.upper()] = registered


class RemoteBranch(Input):
    """A branch on a code host that holds a worktree's work."""

    host: Name = ""
    """From the remote's URL, such as `github.com`. It has a port only for HTTP or HTTPS on an unusual one."""
    repository: Name = ""
    """`owner/name`."""
    branch: Name = ""
    tracked_only: bool = False
    """The local branch tracks it under another name, and has pushed nothing."""


class HookReport(RemoteBranch):
    """One hook event in its harness's own words, cut down by `compass-agent` to names and ids."""

    hook_event_name: Name
    session_id: Name = Field(min_length=1)
    prompt_id: Name = ""
    turn_id: Name = ""
    timestamp: Name = ""
    source: Name = ""
    notification_type: Name = ""
    tool_name: Name = ""
    tool_use_id: Name = ""
    agent_id: Name = ""
    """The subagent in which the event happened."""
    agent_type: Name = ""
    echo: bool = False
    """The prompt is Compass's own text, fed back by the harness."""
    child_id: Name = ""
    """The subagent that this event starts or ends."""
    child_type: Name = ""
    child_description: Name = ""
    child_status: Name = ""
    background_ids: list[Name] | None = Field(None, max_length=MAX_IDS)
    """What is still running at a stop."""
    also_pushed_to: list[RemoteBranch] = Field([], max_length=MAX_BRANCHES)
    moved: Literal["in", "out"] | None = None
    """With this event the conversation came from another agent's worktree, or left for one."""
    reason: Code = ""
    """Why the conversation ended."""
    failure: Code = ""
    """Why the turn failed, such as `rate_limit`."""
    died: bool = False
    """The harness's process has gone without reporting the conversation's end."""
    steps: list[StepPatch] | None = Field(None, max_length=MAX_STEPS)
    """The conversation's whole to-do list. Sent only where the person shares it."""
    steps_revision: int = Field(0, ge=0, lt=2**63)
    """Rises with each change to `steps`. A list that arrives after a later one is ignored."""


class HookAnswer(BaseModel):
    reply: dict[str, Any]
    """To be printed for the harness as it is."""
    notices: list[int]
    """Those in the reply. Confirm them once it is printed, or they are told again."""
    idle: bool
    """This event ended a turn, so from here on a notice has to wake the agent."""


class Wait(Input):
    harness: Harness | None = None
    session_id: Name = ""
    """With `harness`: return notices only while that conversation is idle, and return when it ends."""
    seconds: float = Field(MAX_WAIT_SECONDS, ge=0, le=MAX_WAIT_SECONDS)

    @model_validator(mode="after")
    def _whole_conversation(self) -> Self:
        if bool(self.harness) != bool(self.session_id):
            raise problem("session_id", "and harness go together. Send both or neither")
        return self


class Waited(BaseModel):
    text: str = ""
    notices: list[int] = []
    ended: bool = False


class Confirmation(Input):
    notices: list[Annotated[int, Field(ge=1, lt=2**63)]] = Field(max_length=MAX_IDS)


class ConversationOut(BaseModel):
    harness: Harness
    session_id: str
    state: Phase
    last_heard_at: datetime
    silent_seconds: int
    """By the server's clock, which a container's need not match."""


class Conversations(Page[ConversationOut]):
    pass
