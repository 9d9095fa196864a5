"""People's own credentials on a code host."""

from django.db import models

from compass.accounts.models import Account
from compass.core.models import TenantModel
from forge.models.access import ServiceField
from forge.models.github_apps import GitHubApp


class ForgeIdentity(TenantModel):
    """Lets a user review and merge as themselves. Nothing that an agent can call reads it."""

    user = models.ForeignKey(Account, models.CASCADE, related_name="forge_identities", db_index=False)
    service = ServiceField()
    api_url = models.TextField()
    """Where the token was accepted. It is sent nowhere else, even if an admin gives the connection another address."""
    login = models.TextField()
    token = models.TextField()
    """Encrypted. Empty once a sign-in has expired or been revoked."""
    checked_at = models.DateTimeField()
    app = models.ForeignKey(GitHubApp, models.CASCADE, null=True, related_name="+", db_index=False)
    """The App through which the person signed in. A pasted token has none, nor any of the fields below."""
    refresh_token = models.TextField(blank=True, default="", db_default="")
    """Encrypted."""
    expires_at = models.DateTimeField(null=True)
    renewing_until = models.DateTimeField(null=True)
    """Until then, one request has the sole right to use `refresh_token`."""

    class Meta:
        verbose_name_plural = "forge identities"
        constraints = [models.UniqueConstraint(fields=["user", "service"], name="forge_identity_once")]

    def __str__(self) -> str:
        return self.login
