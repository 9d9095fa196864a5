import re
from datetime import datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from compass.accounts.schemas import Handle
from compass.core.paging import Page
from compass.core.schemas import Choice, Input, problem
from forge.models import Level, Service
from forge.schemas import ApiUrl, ConnectionChange, NewSubscription, PastedToken, Scope

_PEM = re.compile(r"(-----BEGIN [A-Z ]+-----)([^-]+)(-----END [A-Z ]+-----)")


def _with_scheme(value: object) -> object:
    return f"https://{value.strip()}" if isinstance(value, str) and value.strip() and "://" not in value else value


def _private_key(text: str) -> str:
    """A key that went through a one-line field or an environment file has spaces or `\\n` for its line ends."""
    if not (parts := _PEM.search(text.replace("\\n", "\n"))):
        raise ValueError("should be the whole text of the .pem file, from its BEGIN line to its END line")
    return "\n".join([parts[1], *parts[2].split(), parts[3], ""])


def _as_text(value: object) -> object:
    return str(value) if type(value) is int else value


class Credentials(Input):
    """A token, or an application's id and secret. With neither, the stored ones stay, and so must their address."""

    token: PastedToken | None = Field(None, repr=False)
    """Spaces and line ends in it are ignored."""
    app_id: Annotated[PastedToken, BeforeValidator(_as_text)] | None = None
    """Of a GitHub App."""
    private_key: Annotated[str, Field(max_length=20_000), AfterValidator(_private_key)] | None = Field(None, repr=False)
    client_id: PastedToken | None = None
    """Of a Linear application."""
    client_secret: PastedToken | None = Field(None, repr=False)
    api_url: Annotated[ApiUrl, Field(max_length=500), BeforeValidator(_with_scheme)] | None = None
    """By default the stored address, or else the public service's."""
    webhook_secret: Annotated[str, Field(max_length=2000)] | None = Field(None, repr=False)
    """The empty string forgets it, and webhooks are then refused."""

    @model_validator(mode="after")
    def _one_whole_credential(self) -> Self:
        pairs = (("app_id", "private_key"), ("client_id", "client_secret"))
        for pair in pairs:
            if len(given := [name for name in pair if getattr(self, name)]) == 1:
                raise problem(next(name for name in pair if name not in given), f"is required with {given[0]}")
        if len(given := [name for name in ("token", "private_key", "client_secret") if getattr(self, name)]) > 1:
            raise problem(given[1], f"cannot go with {given[0]}. Give one of them")
        return self

    def change_to(self, service: Service) -> ConnectionChange:
        secret = self.token or self.private_key or self.client_secret
        client_id = (self.app_id or self.client_id or "") if secret else None
        fields = {"api_url": self.api_url, "webhook_secret": self.webhook_secret}
        return ConnectionChange.parse({"service": service, "client_id": client_id, "secret": secret, **fields})


class Health(Choice):
    UNREAD = "unread"
    WORKING = "working"
    FAILING = "failing"


class HealthOut(BaseModel):
    health: Health
    last_success_at: datetime | None
    last_error_at: datetime | None
    last_error: str


class ConnectionOut(HealthOut):
    service: Service
    api_url: str
    client_id: str
    """The App's or application's id. Empty for a token."""
    webhook_url: str | None
    """Null for a service that sends Compass none."""
    accepts_webhooks: bool
    """Whether there is a webhook secret."""
    last_webhook_at: datetime | None


class RateLimitOut(BaseModel):
    name: str
    remaining: int
    limit: int
    resets_at: datetime


class CheckedConnection(ConnectionOut):
    account: str
    """Whose the credentials are, if the service says."""
    expires_at: datetime | None
    rate_limits: list[RateLimitOut]
    warning: str


class ConnectionPage(Page[ConnectionOut]):
    pass


class RepositoryQuery(Input):
    query: str = Field("", max_length=300)
    """Words that the name or the description must all have, or a repository's address."""
    limit: int = Field(100, ge=1)
    """Clamped to 500."""
    cursor: str | None = None


class VisibleRepository(BaseModel):
    repo: str
    """`owner/name`, or a team's key."""
    description: str
    archived: bool
    subscribed: bool


class VisibleRepositoryPage(Page[VisibleRepository]):
    complete: bool
    """False if the forge has more than Compass read. One that is not listed can still be subscribed."""


class SubscriptionRequest(NewSubscription):
    grant: Level | None = None
    """Also gives the caller, and so their agents, a grant of this level, unless they hold one."""


class SubscriptionOut(HealthOut):
    id: int
    service: Service
    repo: str
    synced: bool
    """Whether the first sweep has ended."""
    pull_requests: int
    """How many open ones are stored. Like `issues`, it grows during the first sweep."""
    issues: int


class Subscribed(SubscriptionOut):
    warning: str
    """What the credentials lack there, without which Compass works less well."""


class SubscriptionPage(Page[SubscriptionOut]):
    pass


class GrantRequest(Input):
    account: Handle
    """A user, whose agents then hold it too, or one agent."""
    repo: Scope
    """`owner/name`, `owner/*` or a team's key."""
    level: Level = Level.READ
    service: Service | None = None
    """By default, the forge on which it is subscribed."""


class GrantOut(BaseModel):
    id: int
    account: str
    service: Service
    repo: str
    level: Level
    active: bool
    """False while its user is deactivated. It then opens nothing."""


class GrantPage(Page[GrantOut]):
    pass
