from datetime import datetime

from pydantic import BaseModel, Field

from compass.core.paging import Page
from compass.core.schemas import Choice, Input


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


class Action(Choice):
    ANSWER = "answer"
    DECIDE = "decide"
    REVIEW = "review"
    MERGE = "merge"
    REPLY = "reply"
    SNOOZE = "snooze"
    DISMISS = "dismiss"


class Item(BaseModel):
    id: str
    """The same for as long as its cause lasts."""
    kind: Kind
    agent: str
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
    actions: list[Action] = []
    """What the caller can do about it."""
    urgent: bool = False
    """Whether its agent cannot go on until a person acts."""
    agent_offline: bool = False


class Inbox(Page[Item]):
    pass


class NewDestination(Input):
    url: str = Field(min_length=1, max_length=2000, repr=False)
