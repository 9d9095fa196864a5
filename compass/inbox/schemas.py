import base64
from datetime import datetime, time
from typing import Annotated, Self
from uuid import UUID

from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import AwareDatetime, BaseModel, BeforeValidator, Field, field_validator, model_validator

from compass.core.errors import InvalidArgument
from compass.core.paging import Page
from compass.core.periods import TimeZone
from compass.core.schemas import UNIX_LINES, Choice, Input

MOST_AT_ONCE = 500
REPLY_LENGTH = 19_000
"""Leaves room in a message for the quotation."""


# compass/inbox/items has the rule for each kind.
class Kind(Choice):
    ASK = "ask"
    REVIEW = "review"
    ENQUEUE = "enqueue"
    QUEUE = "queue"
    WAITING = "waiting"
    HALT = "halt"
    PERMISSION = "permission"
    STALE = "stale"
    MIRROR = "mirror"
    STOPPED = "stopped"
    DEADLOCK = "deadlock"
    WAKE_LOOP = "wake_loop"
    UNATTENDED = "unattended"
    BUDGET = "budget"


class Action(Choice):
    ANSWER = "answer"
    DECIDE = "decide"
    REVIEW = "review"
    MERGE = "merge"
    RETRY = "retry"
    MOVE = "move"
    CANCEL = "cancel"
    HAND_OVER = "hand_over"
    REPLY = "reply"
    SNOOZE = "snooze"
    DISMISS = "dismiss"


class RestReason(Choice):
    SNOOZED = "snoozed"
    DISMISSED = "dismissed"
    REPLIED = "replied"


class Rest(BaseModel):
    """Why an item is out of the caller's inbox for now. It returns early if its cause changes."""

    reason: RestReason
    until: datetime | None


class ReplyState(Choice):
    SENT = "sent"
    DELIVERED = "delivered"
    OFFLINE = "offline"
    """Sent to an agent that is offline, which gets it when it is back."""


class Reply(BaseModel):
    message_id: int
    state: ReplyState


class Item(BaseModel):
    id: str
    """The same for as long as its cause lasts."""
    kind: Kind
    agent: str
    """Empty for a mirror of messages that a person requested, and for the fleet's budget."""
    ref: str | None = None
    title: str
    detail: str = ""
    since: datetime
    blocks: list[str] = []
    ask_id: int | None = None
    task_key: str | None = None
    observed_at: datetime | None = None
    """For a pull request, when its forge last confirmed it."""
    approval_id: int | None = None
    mirror_id: UUID | None = None
    actions: list[Action] = []
    """What the caller can do about it."""
    urgent: bool = False
    """Whether its agent cannot go on until a person acts."""
    agent_offline: bool = False
    cleared_at: datetime | None = None
    """For a wait or a halt whose ref has ended. The item goes when its agent next updates that."""
    head_sha: str | None = None
    """For a pull request, its head commit."""
    resume_command: str | None = None
    """For a stopped agent, the shell command that resumes its conversation. Run it in the agent's folder."""
    folded: bool = False
    """With `order=priority`: its agent has three items before it."""
    rest: Rest | None = None
    reply: Reply | None = None
    """The caller's latest reply to it."""


class Inbox(Page[Item]):
    pass


class Order(Choice):
    WAIT = "wait"
    PRIORITY = "priority"


class InboxScope(Choice):
    MINE = "mine"
    TEAM = "team"


class InboxQuery(Input):
    order: Order = Order.WAIT
    resting: bool = False
    """List the snoozed, dismissed and replied to, in place of the others."""
    scope: InboxScope = InboxScope.MINE
    """`team` lists the items of the fleets that are shared with you."""
    limit: int | None = Field(None, ge=1)
    """Default: all."""
    cursor: str = ""


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


ItemId = Annotated[str, Field(min_length=1, max_length=100)]


class ItemIds(Input):
    id: Annotated[
        list[ItemId],
        Field(min_length=1, max_length=MOST_AT_ONCE),
        BeforeValidator(_as_list, json_schema_input_type=str | list[str]),
    ]
    """An item's id, or a list of them."""


class NewSnooze(ItemIds):
    until: AwareDatetime


class NewReply(Input):
    id: ItemId
    text: Annotated[str, Field(min_length=1, max_length=REPLY_LENGTH), UNIX_LINES]
    """Markdown."""


class NewDestination(Input):
    url: str = Field(min_length=1, max_length=2000, repr=False)


class PushSubscription(Input):
    """What a browser's `PushManager` gave the page. The keys are in base64url."""

    endpoint: str = Field(min_length=1, max_length=2000, repr=False)
    p256dh: str = Field(pattern=r"^[A-Za-z0-9_-]{87}=?$")
    auth: str = Field(pattern=r"^[A-Za-z0-9_-]{22}(==)?$", repr=False)

    @field_validator("p256dh")
    @classmethod
    def _is_a_key(cls, text: str) -> str:
        try:
            ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), base64.urlsafe_b64decode(text + "="))
        except ValueError:
            raise ValueError("is not a P-256 public key") from None
        return text


class Preferences(Input):
    """What one destination gets, and when."""

    kinds: list[Kind]
    quiet_hours_start: time | None = None
    quiet_hours_end: time | None = None
    time_zone: TimeZone = "UTC"

    @model_validator(mode="after")
    def _has_both_ends(self) -> Self:
        start, end = self.quiet_hours_start, self.quiet_hours_end
        if (start is None) != (end is None):
            raise InvalidArgument("Quiet hours need both a start and an end. Clear both to have none.")
        if start is not None and start == end:
            raise InvalidArgument("Quiet hours cannot end when they start. Clear both times to have none.")
        return self
