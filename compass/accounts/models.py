from collections.abc import Sequence
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser
from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from compass.accounts.presence import Presence, RunState, derive
from compass.core import prepared
from compass.core.models import Tenant, TenantModel

HANDLE_LENGTH = 39
DISPLAY_NAME_LENGTH = 80
ACTIVITY_LENGTH = 140

IN_USE = Q(retired_at=None, dormant_since=None)
"""The accounts that lists show. Filter on it with the owner or the tenant, and no other account's row is read."""
DORMANT = Q(retired_at=None, dormant_since__isnull=False)
RETIRED = Q(retired_at__isnull=False)
NAMED = Q(home_of=None, direct=False)
"""The channels that a person made. The others come with agents, and so grow with the fleet's age."""


class Account(TenantModel, AbstractBaseUser):
    """A user, or an agent: one that has an owner."""

    handle = models.CharField(max_length=HANDLE_LENGTH, db_collation="C")
    display_name = models.CharField(max_length=DISPLAY_NAME_LENGTH, blank=True)
    is_admin = models.BooleanField("tenant admin", default=False)
    owner = models.ForeignKey("self", models.PROTECT, null=True, related_name="agents")
    parent = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="children")
    created_at = models.DateTimeField(default=timezone.now)
    retired_at = models.DateTimeField(null=True)
    dormant_since = models.DateTimeField(null=True)
    """When the agent was found long unused, or its worktree removed. Its next call clears it."""

    activity = models.CharField(max_length=ACTIVITY_LENGTH, blank=True)
    last_seen_at = models.DateTimeField(null=True)
    run_state = models.TextField(choices=RunState.choices(), default=RunState.NO_HOOKS.value)
    run_state_since = models.DateTimeField(null=True)
    turn = models.PositiveIntegerField(null=True)
    has_open_ask = models.BooleanField(default=False)
    asks_changed_at = models.DateTimeField(null=True)
    stopped_at = models.DateTimeField(null=True)
    """Since when its work has stood still without its person's doing. The next two count only while this is set."""
    stop_reason = models.TextField(blank=True, db_default="", default="")
    resume_command = models.TextField(blank=True, db_default="", default="")
    announced_presence = models.TextField(default=Presence.OFFLINE.value)
    """What sockets were last told, so that a change by the passing of time is announced once."""

    USERNAME_FIELD = "handle"

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "handle"], name="account_handle"),
            models.CheckConstraint(condition=Q(owner=None) | Q(is_admin=False), name="account_admin_is_user"),
        ]
        indexes = [
            models.Index(fields=["tenant", "owner"], condition=IN_USE, name="account_in_use"),
            models.Index(fields=["tenant", "owner"], condition=DORMANT, name="account_dormant"),
            models.Index(fields=["tenant", "handle"], condition=IN_USE, name="account_in_use_by_handle"),
            models.Index(
                fields=["tenant", "retired_at"], condition=Q(retired_at__isnull=False), name="account_retired"
            ),
        ]

    def __str__(self) -> str:
        return self.handle

    @property
    def is_agent(self) -> bool:
        return self.owner_id is not None

    @property
    def sign_in_name(self) -> str:
        """What a user types beside their password."""
        return self.handle if self.tenant.slug == Tenant.DEFAULT else f"{self.tenant.slug}/{self.handle}"

    @property
    def presence(self) -> Presence:
        return derive(self.run_state, self.has_open_ask, self.last_seen_at, timezone.now())

    # The rest is what Django's admin asks of a user. A tenant admin may do all that the admin offers.

    @property
    def is_active(self) -> bool:  # type: ignore[override]
        return self.retired_at is None

    @property
    def is_staff(self) -> bool:
        return self.is_admin

    def has_perm(self, permission: str, target: object = None) -> bool:
        return self.is_admin

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_admin


ACCOUNT_COLUMNS = prepared.columns(Account)
"""What a prepared query selects for `account_from`."""


def account_from(row: Sequence[Any]) -> Account:
    return prepared.instance(Account, row)


class User(Account):
    class Meta:
        proxy = True


class Agent(Account):
    class Meta:
        proxy = True


class Token(TenantModel):
    class Kind(models.TextChoices):
        API = "api", "API token"
        ENROLMENT = "enrolment", "Enrolment key"
        SIGN_IN = "sign_in", "Sign-in link"
        INVITATION = "invitation", "Invitation"

    LINKS = (Kind.SIGN_IN, Kind.INVITATION)
    """The kinds that a browser opens once. No call can be made with them."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="tokens")
    kind = models.TextField(choices=Kind.choices, default=Kind.API)
    digest = models.TextField(unique=True, editable=False)
    last_four = models.CharField(max_length=4, editable=False)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True)
    first_used_at = models.DateTimeField(null=True)
    """Noted for enrolment keys, so that the page that shows one can tell when it has arrived."""
    invited_by = models.ForeignKey(Account, models.CASCADE, null=True, related_name="invitations_made")

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "revoked_at"], condition=Q(revoked_at__isnull=False), name="token_revoked"),
            models.Index(fields=["tenant", "expires_at"], condition=Q(expires_at__isnull=False), name="token_expiring"),
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} …{self.last_four}"


class OidcIdentity(TenantModel):
    """A user's account at the provider of single sign-on."""

    user = models.ForeignKey(Account, models.CASCADE, related_name="oidc_identities")
    issuer = models.TextField()
    subject = models.TextField()
    email = models.TextField(blank=True)
    """The verified address at the last sign-in. Nobody is ever signed in by it."""
    unlinked_at = models.DateTimeField(null=True)
    """The row stays, or unlinking would be a way back in as a new person after being deactivated."""

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "issuer", "subject"], name="oidc_identity_subject"),
            models.UniqueConstraint(
                fields=["user", "issuer"], condition=Q(unlinked_at=None), name="oidc_identity_once"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.user} at {self.issuer}"


class Teammate(TenantModel):
    """An owner's choice to share all their agents, future ones too, with another user."""

    owner = models.ForeignKey(Account, models.CASCADE, related_name="teammates", db_index=False)
    user = models.ForeignKey(Account, models.CASCADE, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["owner", "user"], name="teammate_once"),
            models.CheckConstraint(condition=~Q(owner=F("user")), name="teammate_is_another_user"),
        ]

    def __str__(self) -> str:
        return f"{self.user}, teammate of {self.owner}"


class Channel(TenantModel):
    name = models.CharField(max_length=2 * HANDLE_LENGTH + 1, db_collation="C")
    """As long as a handle at most, except that a direct channel's holds two."""
    open = models.BooleanField(default=False)
    direct = models.BooleanField(default=False, db_default=False)
    """The private channel of two agents, made when one first writes to the other."""
    creator = models.ForeignKey(Account, models.PROTECT, related_name="+")
    """For a home channel, always its agent's owner."""
    home_of = models.OneToOneField(Account, models.PROTECT, null=True, related_name="home")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="channel_name")]
        indexes = [models.Index(fields=["tenant", "name"], condition=NAMED, name="channel_named")]

    def __str__(self) -> str:
        return self.name


class Membership(TenantModel):
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="memberships", db_index=False)
    account = models.ForeignKey(Account, models.CASCADE, related_name="memberships")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["channel", "account"], name="membership_once")]

    def __str__(self) -> str:
        return f"{self.account} in {self.channel}"


class Visibility(models.Model):
    """The one predicate for who sees an agent, as a view that the ORM and hand-written SQL share.

    The viewer is the agent, its owner, a teammate or another agent of that owner, or a fellow member of one of its
    channels. A direct channel does not count, or an agent could keep another in sight just by writing to it.
    A pair may appear more than once.
    """

    pk = models.CompositePrimaryKey("viewer_id", "agent_id")
    viewer = models.ForeignKey(Account, models.DO_NOTHING, related_name="+")
    agent = models.ForeignKey(Account, models.DO_NOTHING, related_name="+")

    class Meta:
        db_table = "accounts_sight"
        managed = False

    def __str__(self) -> str:
        return f"{self.viewer} sees {self.agent}"


class IdempotencyRecord(TenantModel):
    """The result of a call that created something, kept so that a repeat of the call gets it again."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    key = models.TextField()
    fingerprint = models.TextField()
    result = models.TextField()
    """Encrypted, because it may hold a new token."""
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "accounts_receipt"
        constraints = [models.UniqueConstraint(fields=["account", "key"], name="receipt_key")]
        indexes = [models.Index(fields=["tenant", "created_at"], name="receipt_by_time")]

    def __str__(self) -> str:
        return self.key
