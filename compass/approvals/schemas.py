from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from asks.schemas import NewAnswer, Seconds
from compass.agent import prompts
from compass.comms.blocks import Question
from compass.core.schemas import UNIX_LINES, Choice, Input, problem

MESSAGE_LENGTH = 4000

Key = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$", repr=False)]
"""A secret that the waiting hook makes up for one request. The agent's token alone learns nothing about it."""


class ApprovalKind(Choice):
    COMMAND = "command"
    CHANGE = "change"
    PLAN = "plan"
    QUESTIONS = "questions"
    TOOL = "tool"


class ApprovalState(Choice):
    OPEN = "open"
    ALLOWED = "allowed"
    DENIED = "denied"
    CLOSED = "closed"


class Dialog(Choice):
    """What the agent's terminal shows while the hook waits."""

    SHOWN = "shown"
    HIDDEN = "hidden"
    NO_TERMINAL = "no_terminal"


class AllowOrDeny(Choice):
    ALLOW = "allow"
    DENY = "deny"


class _Exact(BaseModel):
    """Not an `Input`, which would drop outer space and escape codes from what is about to run."""

    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class Detail(_Exact):
    name: str
    value: str


class PromptOption(_Exact):
    label: str
    description: str


class PromptQuestion(_Exact):
    header: str
    text: str
    options: list[PromptOption] = Field(max_length=prompts.MAX_OPTIONS)
    allow_multiple: bool


class Content(_Exact):
    """What a harness asks about, exactly as its hook described it."""

    kind: ApprovalKind = Field(strict=False)
    text: str = ""
    """The command, the change as a unified diff, or the plan in Markdown."""
    path: str = ""
    details: list[Detail] = Field([], max_length=prompts.MAX_DETAILS)
    """The rest of the tool's input."""
    questions: list[PromptQuestion] = Field([], max_length=prompts.MAX_QUESTIONS)
    whole: bool = True
    """False if any of it had to be left out."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if prompts.length(self.model_dump()) > prompts.MAX_LENGTH:
            raise problem("text", f"and the other fields have more than {prompts.MAX_LENGTH} characters")
        if self.whole and bool(self.questions) != (self.kind is ApprovalKind.QUESTIONS):
            raise problem("questions", "go with the kind `questions`, and with no other")
        return self


class NewApproval(Input):
    key: Key
    tool: str = Field(min_length=1, max_length=200)
    dialog: Dialog
    content: Content = Field(repr=False)


class OneRequest(Input):
    key: Key


class WaitForDecision(OneRequest):
    seconds: Seconds = 25


class EndOfWait(OneRequest):
    used: bool = False
    """The hook is giving the decision to its harness."""


class GivenAnswer(BaseModel):
    options: list[int]
    text: str


class Outcome(BaseModel):
    """All that the waiting hook is told."""

    state: ApprovalState
    digest: str = ""
    """Of the content that was decided. The hook ignores a decision about any other."""
    message: str = ""
    answers: list[GivenAnswer] = []


class Decision(Input):
    decision: AllowOrDeny
    message: Annotated[str, Field(max_length=MESSAGE_LENGTH), UNIX_LINES] = ""
    """With `deny`: what the agent is told."""
    answers: list[NewAnswer] = Field([], max_length=prompts.MAX_QUESTIONS)
    """With `allow`, for questions: one for each."""
    digest: str = Field("", max_length=64)
    """The approval's `digest` as it was shown. If that is another, the call is a conflict."""


class ApprovalOut(BaseModel):
    """Over REST, each character that cannot be seen is spelt out, as in ⟨U+202E⟩."""

    id: int
    agent: str
    tool: str
    kind: ApprovalKind
    state: ApprovalState
    """`closed` if the agent stopped waiting for the inbox, as when its terminal answered first."""
    asked_at: datetime
    settled_at: datetime | None
    decided_by: str | None
    used: bool
    """Whether the decision has reached the harness."""
    can_allow: bool
    """False if some of the content cannot be shown. It can then only be denied."""
    erased: bool
    """The fields below are emptied a day after it is settled."""
    digest: str
    text: str
    """The command, the change as a unified diff, or the plan in Markdown."""
    path: str
    details: list[Detail]
    """The rest of the tool's input."""
    questions: list[Question]
    message: str
    answers: list[GivenAnswer]


class AwaySetting(Input):
    away: bool
    """While it is set, a prompt that cannot wait in both places waits in the inbox instead of the terminal."""
