"""Records the last success, the last error and the last webhook, for the pages and `doctor`."""

import logging
from datetime import timedelta

from django.utils import timezone

from compass.accounts.status import announce_to_admins
from forge.models import Connection, HealthTracked
from forge.providers.errors import ForgeError

logger = logging.getLogger(__name__)


def record_webhook(connection: Connection) -> None:
    """Writes at most once a minute, so that a burst of webhooks does not wait on this row's lock."""
    now = timezone.now()
    if connection.last_webhook_at is None or now - connection.last_webhook_at > timedelta(minutes=1):
        Connection.objects.filter(pk=connection.pk).update(last_webhook_at=now)
    if connection.last_webhook_at is None:  # Someone who has just set it up is waiting to see it work.
        announce_to_admins()


def record(service: str, watched: HealthTracked | None, error: ForgeError | None) -> None:
    """Records a call's outcome on the service's connection, and on the subscription or queue that it was for."""
    now = timezone.now()
    outcome = {"last_error_at": now, "last_error": str(error)} if error else {"last_success_at": now}
    if watched:
        type(watched)._default_manager.filter(pk=watched.pk).update(**outcome)
        if error and not (watched.is_failing and watched.last_error == str(error)):
            logger.warning("%s: %s", watched, error)
        if bool(error) != watched.is_failing or not (error or watched.last_success_at):
            announce_to_admins()
    Connection.objects.filter(service=service).update(**outcome)
