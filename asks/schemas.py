from datetime import datetime
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from compass.accounts.schemas import Handle
from compass.comms.blocks import Answer, AskState, Question
from compass.comms.models import TEXT_LENGTH
from compass.comms.schemas import ListQuery, RowId, TopicName
from compass.core.fence import one_line
from compass.core.paging import Page
from compass.core.schemas import UNIX_LINES, InParts, Input, added_since_release, problem
from mirroring.models import State
from mirroring.schemas import MirrorOut

LONGEST_WAIT = 25
"""Seconds. Clients give up after 30."""

_ONE_LINE = AfterValidator(lambda text: one_line(text).strip())
_NUMBER_AS_TEXT = BeforeValidator(lambda value: str(value) if type(value) is int else value)
_TEXT_AS_LABEL = BeforeValidator(lambda value: {"label": value} if isinstance(value, str) else value)

QuestionId = Annotated[str, Field(max_length=64), _ONE_LINE, _NUMBER_AS_TEXT]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False), AfterValidator(lambda given: min(given, LONGEST_WAIT))]


class NewOption(Input):
    label: Annotated[str, Field(min_length=1, max_length=200), _ONE_LINE]
    """Up to 200 characters."""
    description: Annotated[str, Field(max_length=1000), _ONE_LINE] = ""
    """Up to 1,000."""


class NewQuestion(Input):
    id: QuestionId = ""
    header: Annotated[str, Field(max_length=120), _ONE_LINE] = ""
    """A short title, up to 120 characters."""
    text: Annotated[str, Field(min_length=1, max_length=TEXT_LENGTH), UNIX_LINES]
    """Markdown, up to 20,000 characters."""
    options: list[Annotated[NewOption, _TEXT_AS_LABEL]] = Field([], max_length=10)
    """Up to 10. Free text is always allowed too."""
    allow_multiple: bool = False
    recommended: int | None = None
    """An option's index, from 0."""

    @model_validator(mode="after")
    def _recommends_an_option(self) -> Self:
        if self.recommended is not None and self.recommended not in range(len(self.options)):
            raise problem("recommended", f"should count from 0 among this question's {len(self.options)} options")
        return self


class NewAsk(Input):
    questions: list[NewQuestion] = Field(min_length=1, max_length=10)
    """1 to 10."""
    ref: str = ""
    """Its issue or PR (ENG-12, owner/repo#12). The ask may be published there."""
    channel: str | None = None
    """Default: your home channel."""
    to: Handle | None = added_since_release(None)
    """An agent to ask, in place of channel."""
    topic: TopicName = ""


class NewAnswer(Input):
    """With neither options nor text, it skips the question."""

    question: QuestionId = ""
    """Its id. Default: by position."""
    options: list[int] = Field([], max_length=100)
    """Indexes, from 0."""
    text: Annotated[str, Field(max_length=TEXT_LENGTH), UNIX_LINES] = ""


class NewAnswers(Input):
    answers: list[NewAnswer] = Field(min_length=1, max_length=10)
    """One for each question."""


class AskQuery(ListQuery):
    state: AskState | None = None


class WaitQuery(Input):
    wait: Seconds = 0
    """Seconds to wait while the ask is open. Clamped to 25."""


class OneAsk(Input):
    ask_id: RowId


class ToolAnswers(NewAnswers, OneAsk):
    pass


class ToolWait(InParts, OneAsk):
    seconds: Seconds = LONGEST_WAIT
    """Default and at most 25."""


class AskOut(BaseModel):
    id: int
    state: AskState
    agent: str
    channel: str
    topic: str
    message_id: int
    header: str
    ref: str | None
    questions: list[Question]
    posted_at: datetime
    answers: list[Answer] | None
    answered_by: str | None
    answered_by_agent: bool | None
    answered_at: datetime | None
    mirror_state: State | None
    mirror_url: str | None
    mirror: MirrorOut | None
    withdrawn_by: str | None = None
    to: str | None = None
    """The agent that is asked, if it is not meant for people."""


class PostedAsk(AskOut):
    warnings: list[str]
    """Who was addressed or mentioned and will not hear of it, and why."""
    repeat: bool = False
    """The agent had the same ask open already. This is that one, and nothing was posted."""


class WaitingAsk(NamedTuple):
    id: int
    agent: str
    header: str
    ref: str | None
    posted_at: datetime
    ref_state: str | None = None
    """The forge's state of `ref`, such as `closed` or `merged`, where it is stored and the viewer may read it."""
    to: str | None = None
    """The agent that was asked, and has not answered."""


class AskSummary(BaseModel):
    """An ask on a board."""

    id: int
    message_id: int
    channel: str
    header: str
    ref: str | None
    answered: bool
    posted_at: datetime
    mirror_state: State | None
    mirror_url: str | None
    mirror_lacks_answer: bool = False
    """It is answered, and its comment does not show the answer."""


class AskPage(Page[AskOut]):
    pass
