import re
from datetime import datetime
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from compass.core.fence import one_line, quoted
from compass.core.paging import Page
from compass.core.schemas import Input
from compass.environment import HOST_AND_PORT
from compass.refs import is_repository
from forge.checks import ChecksState
from forge.gates import Gate
from forge.models import Level, Service
from forge.observations import Check, ForgeState, IssueState, Part, QueueEntry, QueueState, Review, Thread
from forge.reviews import Coverage

_SEGMENT = r"(?!\.+(?:/|$))[a-z0-9_.-]{1,100}"
_ADDRESS = re.compile(r"^(?:https?://[^/]+/|[^/@]+@[^/:]+:|(?:www\.)?github\.com/(?=.+/.))")
_PAGE_OF_REPOSITORY = re.compile(
    r"^(https?://[^/]+/[^/?#]+/[^/?#]+)(/(pulls?|issues|tree|blob|src|commits?|actions|settings)(/.*)?)?/?([?#].*)?$",
    re.DOTALL,
)
_PAGE_OF_TEAM = re.compile(r"^https://linear\.app/[^/]+/team/([^/?#]+).*")


def tidy_repository(text: str, *, whole_owner: bool = False) -> str:
    """`owner/name` in lower case, also from the address that a browser or `git remote` shows."""
    name = _ADDRESS.sub("", _PAGE_OF_REPOSITORY.sub(r"\1", text.strip().lower())).strip("/").removesuffix(".git")
    if re.fullmatch(f"{_SEGMENT}/{_SEGMENT}", name) or (whole_owner and re.fullmatch(rf"{_SEGMENT}/\*", name)):
        return name
    raise ValueError(f"should name a repository as owner/name, not {quoted(text[:80])}")


def tidy_team(text: str) -> str:
    if re.fullmatch("[A-Za-z0-9]{1,50}", key := text.strip()):
        return key.upper()
    raise ValueError(f"should be a Linear team's key such as ENG, not {quoted(text[:80])}")


def tidy_branch(text: str) -> str:
    name = text.removeprefix("refs/heads/")
    if re.search(r"[\x00-\x20\x7f~^:?*\[\\]", name) or (text and not name):
        raise ValueError(f"should name a branch of that repository, not {quoted(text[:80])}")
    return name


def tidy_repository_or_team(text: str, *, whole_owner: bool = False) -> str:
    name = _PAGE_OF_TEAM.sub(r"\1", text.strip())
    return tidy_repository(name, whole_owner=whole_owner) if is_repository(name) else tidy_team(name)


def _scope(text: str) -> str:
    return tidy_repository_or_team(text, whole_owner=True)


def _api_url(text: str) -> str:
    address = urlsplit(text)
    if address.scheme not in ("http", "https") or not address.hostname or address.query or "@" in address.netloc:
        raise ValueError("should be an http or https address without a password or a query")
    if not re.fullmatch(HOST_AND_PORT, address.netloc) or address.port == 0:
        raise ValueError(f"should name a host, not {quoted(address.netloc[:80])}")
    return f"{address.scheme}://{address.netloc.lower()}{address.path.rstrip('/')}"


def _token(text: str) -> str:
    """A token that is copied from a mail or a terminal brings along quotes, line breaks and invisible characters."""
    token = "".join(re.sub(r"(?i)^(bearer|token) +", "", one_line(text).strip()).split()).strip("\"'`")
    if not re.fullmatch("[!-~]+", token):
        raise ValueError("holds a character that no token has" if token else "cannot be empty")
    return token


Repo = Annotated[str, AfterValidator(tidy_repository_or_team)]
"""A repository's `owner/name`, or a team's key."""
Scope = Annotated[str, AfterValidator(_scope)]
ApiUrl = Annotated[str, AfterValidator(_api_url)]
PastedToken = Annotated[str, Field(max_length=2000), AfterValidator(_token)]


class ConnectionChange(Input):
    """A field that is left out keeps its stored value."""

    service: Service
    api_url: ApiUrl | None = None
    client_id: str | None = Field(None, max_length=200)
    secret: str | None = Field(None, min_length=1, repr=False)
    webhook_secret: str | None = Field(None, repr=False)


class NewSubscription(Input):
    repo: Repo
    service: Service | None = None
    """By default, the forge that the name is on already."""


class NewGrant(Input):
    scope: Scope
    level: Level = Level.READ
    service: Service | None = None
    """By default, the forge that the scope is on."""


class NewIdentity(Input):
    token: PastedToken = Field(repr=False)
    """Your own token on that forge. Spaces and line ends in it are ignored."""


class IdentityOut(BaseModel):
    service: Service
    login: str
    checked_at: datetime
    usable: bool
    """False once it has `ended`, or the forge's connection has another address or none. It is then sent nowhere."""
    signed_in: bool = False
    """Whether it came from signing in with GitHub. Otherwise it was pasted."""
    ended: bool = False
    """Whether that sign-in has expired or been revoked."""


class IdentityPage(Page[IdentityOut]):
    pass


class RowQuery(Input):
    repo: Repo | None = None
    """`owner/name`, or a Linear team's key."""
    ref: str | None = None
    """One ref, which may date from before a rename."""
    state: ForgeState | None = None
    """By default, all but the deleted."""
    limit: int = Field(100, ge=1)
    """Clamped to 500."""
    cursor: str | None = None


class PullRequestQuery(RowQuery):
    gate: list[Gate] = []


class IssueQuery(RowQuery):
    issue_state: list[IssueState] = []


class RowOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    ref: str
    repo: str
    number: int
    url: str
    title: str
    author: str
    forge_state: ForgeState
    owner: str | None = Field(validation_alias="owner_handle")
    """The agent that created it, if the viewer can see that agent."""
    created_at: datetime
    updated_at: datetime
    closed_at: datetime | None
    observed_at: datetime


class PullRequestOut(RowOut):
    draft: bool
    head_sha: str
    head_branch: str
    head_repo: str
    base_branch: str
    mergeable_state: str
    gate: Gate
    gate_reason: str
    gate_since: datetime
    checks_state: ChecksState
    approval_coverage: Coverage
    stale_approval: bool
    merge_queue_state: QueueState | None
    queue_entry: QueueEntry | None
    stack_position: int | None = None
    stack_size: int | None = None
    stack_tip_ref: str | None = None
    unreadable: dict[Part, str] = {}
    """Why each part that the forge last failed to give is missing or out of date."""
    checks: list[Check]
    reviews: list[Review]
    threads: list[Thread]
    closes: list[str]


class IssueOut(RowOut):
    issue_state: IssueState
    tracker_status: Annotated[str | None, AfterValidator(lambda name: name or None)]
    labels: list[str]


class LinkRule(BaseModel):
    kind: Service
    prefix: str
    """What the refs begin with: a team's key, `owner/repo#`, or nothing for every other `owner/repo#N`."""
    url_template: str
    """Has `{number}`, and for a repository `{owner}` and `{repo}`."""


class PullRequestPage(Page[PullRequestOut]):
    pass


class IssuePage(Page[IssueOut]):
    pass


class LinkRulePage(Page[LinkRule]):
    pass
