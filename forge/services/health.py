"""Records how the last call went, on the things that an admin looks at."""

import logging
from datetime import timedelta

from django.utils import timezone

from forge.clients.failures import ForgeError
from forge.models import Connection, Service, Watched

logger = logging.getLogger(__name__)


def heard_from(connection: Connection) -> None:
    """To the minute, so that the webhooks of a burst do not queue for this row."""
    now = timezone.now()
    if connection.last_webhook_at is None or now - connection.last_webhook_at > timedelta(minutes=1):
        Connection.objects.filter(pk=connection.pk).update(last_webhook_at=now)


def record(service: Service, watched: Watched | None, error: ForgeError | None) -> None:
    """On the service's connection, and on the subscription or queue that the call was for."""
    now = timezone.now()
    outcome = {"last_error_at": now, "last_error": str(error)} if error else {"last_success_at": now}
    if watched:
        type(watched)._default_manager.filter(pk=watched.pk).update(**outcome)
        if error and not (watched.is_failing and watched.last_error == str(error)):
            logger.warning("%s: %s", watched, error)
    Connection.objects.filter(service=service).update(**outcome)
