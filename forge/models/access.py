"""A tenant's connections, its subscriptions and its grants."""

from typing import Any

from django.db import models
from django.utils import timezone

from compass.accounts.models import Account
from compass.core.models import TenantModel
from compass.core.schemas import Choice
from compass.refs import is_repository


class Service(Choice):
    """The stored name of an outside service. `forge.providers.registry` has the provider of each."""

    GITHUB = "github"
    GITEA = "gitea"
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
        """Guesses from the form of a name. Use `registry.service_of`, which knows the tenant's forges."""
        return cls.GITHUB if is_repository(repo) else cls.LINEAR


class ServiceField(models.TextField):
    """The forge that a row is about. A row that is saved without one gets a guess from its `repo`, `scope` or `ref`."""

    def __init__(self, *arguments: Any, guess_from: str = "repo", **options: Any) -> None:
        self.guess_from = guess_from
        options = {"verbose_name": "forge", "choices": Service.choices, "blank": True, **options}
        super().__init__(*arguments, **options)

    def deconstruct(self) -> Any:
        """Omits `choices`, so that a new forge needs no migration of each table."""
        name, path, arguments, options = super().deconstruct()
        kept = {
            option: value for option, value in options.items() if option not in ("verbose_name", "choices", "blank")
        }
        return name, path, arguments, kept | {"guess_from": self.guess_from}

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        if not getattr(model_instance, self.attname):
            setattr(model_instance, self.attname, Service.of(getattr(model_instance, self.guess_from)))
        return super().pre_save(model_instance, add)


class Level(Choice):
    READ = "read"
    WRITE = "write"


class HealthTracked(TenantModel):
    """A connection, subscription or merge queue, with the last success and last error of Compass's calls for it."""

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


class Connection(HealthTracked):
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


class SeededAddress(TenantModel):
    """An address that the operator gave a connection. Admins may use its host, even after that connection is gone."""

    api_url = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "api_url"], name="seeded_address")]

    def __str__(self) -> str:
        return self.api_url


class Subscription(HealthTracked):
    """A repository or team whose issues and pull requests Compass stores. It follows a rename."""

    repo = models.CharField("repository or team", max_length=200, db_collation="C")
    """`owner/name` in lower case, or a team key. One name can be subscribed on only one forge."""
    service = ServiceField()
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


class Grant(TenantModel):
    """Lets an account read or write a repository, all of an owner's repositories, or a team, on one forge."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="grants", db_index=False)
    scope = models.CharField(max_length=200, db_collation="C", help_text="owner/name, owner/* or a Linear team's key.")
    service = ServiceField(guess_from="scope")
    level = models.TextField(choices=Level.choices(), default=Level.READ.value)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "scope", "service"], name="grant_scope")]

    def __str__(self) -> str:
        return f"{self.level} on {self.scope} for {self.account}"
