"""What Compass knows of a GitHub App beyond the key that its connection holds."""

from django.db import models

from compass.core.models import TenantModel
from forge.models.access import Connection, Service


class GitHubApp(TenantModel):
    """The connection's App, if people can sign in through it, or a new App that waits to become the connection.

    Its three secrets are encrypted, and are sent only to the GitHub at `api_url`.
    """

    api_url = models.TextField()
    app_id = models.TextField()
    name = models.TextField()
    path = models.TextField()
    """Its page on GitHub's site."""
    client_id = models.TextField()
    client_secret = models.TextField()
    private_key = models.TextField(blank=True)
    """Held here only while the App waits. It then moves to the connection, and so does `webhook_secret`."""
    webhook_secret = models.TextField(blank=True)
    obstacle = models.TextField(blank=True)
    """Why it was still waiting when Compass last looked."""
    installed = models.BooleanField(default=False)

    class Meta:
        verbose_name = "GitHub App"
        constraints = [models.UniqueConstraint(fields=["tenant", "api_url", "app_id"], name="github_app_once")]

    def __str__(self) -> str:
        return self.name


WAITING = ~models.Q(private_key="")
CONNECTED = models.Exists(
    Connection.objects.filter(
        # GitHub takes either id as the issuer of an App's token, so a connection may hold either.
        models.Q(client_id=models.OuterRef("app_id")) | models.Q(client_id=models.OuterRef("client_id")),
        service=Service.GITHUB,
        api_url=models.OuterRef("api_url"),
    )
)
