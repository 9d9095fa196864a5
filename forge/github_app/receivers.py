"""Keeps the Apps in step with the connection, whether a page, the admin or a command changed it."""

from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from compass.core.tenancy import tenant_scope
from forge.models import Connection, GitHubApp, Service
from forge.models.github_apps import CONNECTED, WAITING


@receiver([post_save, post_delete], sender=Connection)
def on_connection_changed(instance: Connection, **_: object) -> None:
    """The connection's App stops waiting. One that it has replaced is deleted, with every sign-in made through it."""
    if instance.service == Service.GITHUB:
        with tenant_scope(instance.tenant_id):
            GitHubApp.objects.filter(CONNECTED).update(private_key="", webhook_secret="")
            GitHubApp.objects.exclude(WAITING).exclude(CONNECTED).delete()
