"""What a tenant is connected to, what it follows there, and who may see it."""

from django.db import models
from django.utils import timezone

from compass.accounts.models import Account
from compass.core.models import TenantModel
from compass.core.schemas import Choice


class Service(Choice):
    GITHUB = "github"
    LINEAR = "linear"
    TRUNK = "trunk"

    @property
    def label(self) -> str:
        return "GitHub" if self == Service.GITHUB else self.value.title()

    @classmethod
    def choices(cls) -> list[tuple[str, str]]:
        return [(member.value, member.label) for member in cls]

    @classmethod
    def of(cls, repo: str) -> "Service":
        """Where `owner/name`, or a team key, lives."""
        return cls.GITHUB if "/" in repo else cls.LINEAR


class Level(Choice):
    READ = "read"
    WRITE = "write"


class Watched(TenantModel):
    """Something that Compass keeps calling, with how that last went."""

    last_success_at = models.DateTimeField(null=True, editable=False)
    last_error_at = models.DateTimeField(null=True, editable=False)
    last_error = models.TextField(blank=True, editable=False)

    class Meta(TenantModel.Meta):
        abstract = True

    @property
    def is_failing(self) -> bool:
        if self.last_error_at is None:
            return False
        return self.last_success_at is None or self.last_error_at > self.last_success_at


class Connection(Watched):
    """`secret`, `webhook_secret` and `access_token` are encrypted."""

    service = models.TextField(choices=Service.choices())
    api_url = models.TextField("API address")
    client_id = models.CharField("App or client id", max_length=200, blank=True)
    """With one, `secret` is a GitHub App's private key or a Linear application's secret. Without, it is a token."""
    secret = models.TextField(editable=False)
    webhook_secret = models.TextField(blank=True, editable=False)
    access_token = models.TextField(blank=True, editable=False)
    workspace = models.TextField(blank=True, editable=False)
    """The Linear organisation's `urlKey`."""
    last_webhook_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "service"], name="connection_service")]

    def __str__(self) -> str:
        return Service(self.service).label


class Subscription(Watched):
    """A repository or team whose issues and pull requests Compass stores. It follows a rename."""

    repo = models.CharField("repository or team", max_length=200, db_collation="C")
    """`owner/name` in lower case, or a team key."""
    repository = models.ForeignKey("Repository", models.SET_NULL, null=True, editable=False, related_name="+")
    next_sweep_at = models.DateTimeField(default=timezone.now, editable=False)
    cursor = models.DateTimeField(null=True, editable=False)
    """Everything that changed before this has been stored."""
    repaired_at = models.DateTimeField(null=True, editable=False)
    """When the last full pass began."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "repo"], name="subscription_repo")]

    def __str__(self) -> str:
        return self.repo

    @property
    def service(self) -> Service:
        return Service.of(self.repo)


class Grant(TenantModel):
    account = models.ForeignKey(Account, models.CASCADE, related_name="grants", db_index=False)
    scope = models.CharField(max_length=200, db_collation="C", help_text="owner/name, owner/* or a Linear team's key.")
    level = models.TextField(choices=Level.choices(), default=Level.READ.value)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "scope"], name="grant_scope")]

    def __str__(self) -> str:
        return f"{self.level} on {self.scope} for {self.account}"
