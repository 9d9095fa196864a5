"""People's own credentials on a code host."""

from django.db import models

from compass.accounts.models import Account
from compass.core.models import TenantModel
from forge.models.access import ServiceField


class ForgeIdentity(TenantModel):
    """Lets a user review and merge as themselves. Nothing that an agent can call reads it."""

    user = models.ForeignKey(Account, models.CASCADE, related_name="forge_identities", db_index=False)
    service = ServiceField()
    api_url = models.TextField()
    """Where the token was accepted. It is sent nowhere else, even if an admin gives the connection another address."""
    login = models.TextField()
    token = models.TextField()
    """Encrypted."""
    checked_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "forge identities"
        constraints = [models.UniqueConstraint(fields=["user", "service"], name="forge_identity_once")]

    def __str__(self) -> str:
        return self.login
