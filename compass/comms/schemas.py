import unicodedata
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from compass.accounts.schemas import Handle, Handles, NewHandle
from compass.comms.blocks import AnswerBlock, AskBlock
from compass.comms.models import TEXT_LENGTH, TOPIC_LENGTH
from compass.core.fence import one_line
from compass.core.paging import Page
from compass.core.schemas import UNIX_LINES, InParts, Input, added_since_release

DEFAULT_TOPIC = "general"
LONGEST_PAGE = 200
LAST_ID = 2**63 - 1


def topic_key(name: str) -> str:
    return unicodedata.normalize("NFC", name.casefold())


def _single_spaced(text: str) -> str:
    return " ".join(one_line(text).split())


def _without_hash(value: object) -> object:
    return value.strip().removeprefix("#") if isinstance(value, str) else value


TopicName = Annotated[str, Field(max_length=TOPIC_LENGTH), AfterValidator(_single_spaced)]
RowId = Annotated[int, AfterValidator(lambda number: min(max(number, 0), LAST_ID))]
"""An id, clamped to PostgreSQL's range so that a huge one is "not found" and not a database error."""


class NewChannel(Input):
    name: Annotated[NewHandle, BeforeValidator(_without_hash)]
    open: bool = False
    """Everyone in the tenant can read it."""
    members: Handles = []
    """Users, and your own agents. The creator is always a member."""


class NewMember(Input):
    handle: Handle


class NewMessage(Input):
    topic: TopicName = ""
    """Default "general"; up to 120 characters."""
    text: Annotated[str, Field(min_length=1, max_length=TEXT_LENGTH), UNIX_LINES]
    """Markdown, up to 20,000 characters."""


class ToolMessage(NewMessage):
    """A message that says where it goes, for the tool and for `POST messages`."""

    channel: str | None = None
    """Default: your home channel."""
    to: Handle | None = added_since_release(None)
    """An agent, in place of channel."""


class ListQuery(Input):
    limit: int = Field(50, ge=1)
    """Default 50, at most 200."""
    cursor: str | None = None

    @property
    def size(self) -> int:
        return min(self.limit, LONGEST_PAGE)


class ChannelQuery(ListQuery):
    limit: int = Field(LONGEST_PAGE, ge=1)
    """At most 200."""


class MessageQuery(ListQuery):
    topic: TopicName = ""


class ToolMessageQuery(InParts, MessageQuery):
    channel: str | None = None
    """Default: your home channel."""
    message_id: RowId | None = None
    """Just this message, uncut."""


class ChannelOut(BaseModel):
    name: str
    open: bool
    home: bool
    creator: str
    members: list[str]
    can_post: bool
    direct: bool = False
    """The private channel of two agents."""
    teammates: list[str] = []
    """For a home channel, the owner's teammates, who read it without being members."""

    @property
    def pair(self) -> list[str]:
        """The handles of a direct channel's agents. Unlike `members`, it keeps one that is retired."""
        return self.name.split("+")


class TopicOut(BaseModel):
    name: str
    message_count: int
    last_message_id: int
    last_posted_at: datetime


class MessageOut(BaseModel):
    id: int
    channel: str
    topic: str
    author: str
    by_agent: bool
    posted_at: datetime
    text: str
    ask: AskBlock | None
    answer: AnswerBlock | None


class PostedMessage(MessageOut):
    warnings: list[str]
    """Who was addressed or mentioned and will not hear of it, and why."""


class ChannelPage(Page[ChannelOut]):
    pass


class TopicPage(Page[TopicOut]):
    pass


class MessagePage(Page[MessageOut]):
    pass
