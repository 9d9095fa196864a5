"""What a message holds in place of text: an ask, or the answer to one."""

from pydantic import BaseModel

from compass.core.schemas import Choice


class AskState(Choice):
    OPEN = "open"
    ANSWERED = "answered"
    WITHDRAWN = "withdrawn"


class Option(BaseModel):
    label: str
    description: str


class Question(BaseModel):
    id: str
    header: str
    text: str
    options: list[Option]
    allow_multiple: bool
    recommended: int | None


class AskBlock(BaseModel):
    """An ask has the id of its message."""

    ref: str | None
    questions: list[Question]
    state: AskState = AskState.OPEN
    to: str | None = None
    """The handle of the agent that is asked, if the ask is not meant for people."""


class Answer(BaseModel):
    """To one question. It repeats the words that it chose, so that it can be read without its ask."""

    question: str
    options: list[int]
    text: str
    subject: str
    """The question's header, or its beginning."""
    labels: list[str]

    @property
    def skipped(self) -> bool:
        return not (self.options or self.text)


class AnswerBlock(BaseModel):
    ask_id: int
    ref: str | None
    answers: list[Answer]
