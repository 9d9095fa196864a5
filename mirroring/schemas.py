from datetime import datetime
from typing import Annotated, NamedTuple, Self
from uuid import UUID

from pydantic import BaseModel, Field, model_validator

from compass.comms.schemas import RowId, TopicName
from compass.core.paging import Page
from compass.core.schemas import UNIX_LINES, Input, problem
from forge.schemas import Repo
from mirroring.models import Mode, State

MOST_MESSAGES = 50


class NewTarget(Input):
    ref: str = Field(min_length=1)


class ThreadMirror(NewTarget):
    note: Annotated[str, Field(max_length=2000), UNIX_LINES] = ""
    """A preface, up to 2,000 characters."""
    message_ids: list[RowId] = Field([], max_length=MOST_MESSAGES)
    """1 to 50, from one channel."""
    channel: str = ""
    topic: TopicName = ""
    """With channel, in place of message_ids: its newest 50 messages."""

    def sources(self) -> dict[str, bool]:
        return {"message_ids": bool(self.message_ids), "channel with topic": bool(self.channel or self.topic)}

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(self.sources().values()) != 1:
            raise ValueError(f"needs exactly one of: {'; '.join(self.sources())}")
        if self.channel and not self.topic:
            raise problem("topic", "is required with channel")
        if self.topic and not self.channel:
            raise problem("channel", "is required with topic")
        return self


class NewMirror(ThreadMirror):
    ask_id: RowId | None = None
    """In place of the other sources: an ask, with its answer now or later."""

    def sources(self) -> dict[str, bool]:
        return {"ask_id": self.ask_id is not None, **super().sources()}


class ModeChange(Input):
    repo: Repo
    """A subscribed repository, or a subscribed Linear team's key."""
    mode: Mode


class MirrorOut(BaseModel):
    id: UUID
    state: State
    ref: str
    url: str | None
    """Of the comment, once there is one."""
    error: str | None
    ask_id: int | None
    topic: str | None
    message_ids: list[int]
    posted_message_ids: list[int] = []
    """The messages that the comment shows now."""
    cancelled: bool = False
    """While `state` is not yet `cancelled`, it describes the deletion of the comment."""


class StuckMirror(NamedTuple):
    id: UUID
    agent: str | None
    ref: str
    url: str
    error: str
    cancelled: bool
    since: datetime


class SettingOut(BaseModel):
    repo: str
    mode: Mode


class Settings(Page[SettingOut]):
    can_edit: bool
