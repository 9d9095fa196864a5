import re
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from compass.accounts.models import ACTIVITY_LENGTH, DISPLAY_NAME_LENGTH, HANDLE_LENGTH
from compass.accounts.presence import Presence
from compass.core.fence import one_line
from compass.core.paging import Page
from compass.core.schemas import Input, added_since_release

RESERVED = frozenset({"me", "compass", "everyone"})

_HANDLE = re.compile(rf"[a-z0-9][a-z0-9-]{{0,{HANDLE_LENGTH - 1}}}")


def tidy_handle(text: str) -> str:
    return text.strip().removeprefix("@").lower()


def _well_formed(handle: str) -> str:
    if not _HANDLE.fullmatch(handle):
        raise ValueError(f"should be 1 to {HANDLE_LENGTH} letters, digits or hyphens, and not start with a hyphen")
    return handle


def _without_blanks(value: object) -> object:
    if isinstance(value, list):
        return [entry for entry in value if not isinstance(entry, str) or entry.strip()]
    return value


def _not_reserved(handle: str) -> str:
    if handle in RESERVED:
        raise ValueError(f"cannot be {handle!r}, which is reserved")
    return handle


Handle = Annotated[str, AfterValidator(tidy_handle), AfterValidator(_well_formed)]
NewHandle = Annotated[Handle, AfterValidator(_not_reserved)]
Handles = Annotated[list[Handle], Field(max_length=500), BeforeValidator(_without_blanks)]
HandleOrEmpty = Annotated[str, AfterValidator(lambda text: text and _well_formed(tidy_handle(text)))]
DisplayName = Annotated[str, Field(max_length=DISPLAY_NAME_LENGTH), AfterValidator(one_line)]


class NewTenant(Input):
    slug: Handle


class NewUser(Input):
    handle: NewHandle
    display_name: DisplayName = ""
    admin: bool = False


class UserPatch(Input):
    display_name: DisplayName | None = None
    admin: bool | None = None
    active: bool | None = None
    """False ends the user's sessions, tokens and notifications, and retires their agents."""
    agents_to: Handle | None = None
    """With `active: false`, a user who gets the agents that are in use, with their boards and open asks."""


class UserQuery(Input):
    limit: int = Field(100, ge=1)
    """Default 100, at most 500."""
    cursor: str | None = None


class NewAgent(Input):
    handle: NewHandle
    display_name: DisplayName = ""
    parent: HandleOrEmpty = ""


class AgentChange(Input):
    display_name: DisplayName | None = None
    parent: HandleOrEmpty | None = None
    """Another agent of the same owner, or "" for none."""
    retired: bool | None = None
    """Retiring revokes the agent's tokens and hides it from lists. Nothing is deleted."""


class AgentPatch(AgentChange):
    owner: Handle | None = None
    """A user to give the agent to. Only a tenant admin may, and for any agent. It revokes the agent's tokens."""


class Enrolment(Input):
    name: str = Field(min_length=1, max_length=255)
    """Any text, such as a folder's name. The handle is made from it, with a suffix if that one is taken."""
    parent: HandleOrEmpty = added_since_release("")
    """Another agent of the key's user, which becomes the new one's lead."""


class NewTeammates(Input):
    users: Handles
    """Everyone who is to see your agents. It replaces the list, so [] takes it all back."""


class Activity(Input):
    activity: Annotated[str, AfterValidator(lambda text: one_line(text)[:ACTIVITY_LENGTH].strip())]
    """Cut to 140 characters; "" clears it."""


class Me(BaseModel):
    handle: str
    kind: Literal["user", "agent", "enrolment_key"]
    display_name: str
    tenant: str
    admin: bool
    owner: str | None
    parent: str | None
    presence: Presence | None
    last_seen_at: datetime | None
    activity: str


class UserOut(BaseModel):
    handle: str
    display_name: str
    admin: bool
    active: bool
    joined: bool
    """Whether they have ever signed in or had a token. Until then they can be invited again."""
    invitation_expires_at: datetime | None
    """Null unless they have an invitation that works."""
    last_sign_in_at: datetime | None
    single_sign_on: bool
    email: str | None
    """As the provider of single sign-on verified it."""
    agents: int
    """How many they have, without the dormant and the retired ones."""


class InvitedUser(UserOut):
    sign_in_url: str
    """The invitation, shown this once."""


class UserPage(Page[UserOut]):
    pass


class Teammates(BaseModel):
    users: list[str]
    """Those with whom you share your agents."""
    shared_by: list[str]
    """Those who share theirs with you."""


class AgentOut(BaseModel):
    handle: str
    display_name: str
    owner: str
    parent: str | None
    retired: bool


class AgentWithToken(AgentOut):
    token: str
    """Shown this once."""


class EnrolmentKey(BaseModel):
    token: str
