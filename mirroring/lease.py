"""A renewable lease, so that only one worker at a time delivers a mirror."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from uuid import UUID, uuid4

from django.db import Error, connection
from django.db.models import QuerySet
from django.utils import timezone

from compass.core.tenancy import tenant_scope
from mirroring import outbox
from mirroring.models import Mirror

logger = logging.getLogger(__name__)

DURATION = timedelta(minutes=2)
RENEW_EVERY = timedelta(seconds=30)


class LeaseLostError(Exception):
    pass


@dataclass(frozen=True)
class Lease:
    tenant_id: int
    mirror_id: UUID
    token: UUID = field(default_factory=uuid4)

    def take(self) -> Mirror | None:
        """The mirror, if it is due and no other worker has it."""
        with self.transaction():
            free = outbox.due().filter(pk=self.mirror_id)
            taken = free.update(lease=self.token, leased_until=timezone.now() + DURATION)
            return Mirror.objects.get(pk=self.mirror_id) if taken else None

    @contextmanager
    def checked(self) -> Iterator[Mirror]:
        """Opens a transaction with the row locked and the lease renewed. Raises if another worker has taken it."""
        with self.transaction():
            held = self._held().select_for_update(of=["self"]).select_related("actor__owner", "agent")
            if (mirror := held.first()) is None:
                raise LeaseLostError
            mirror.leased_until = timezone.now() + DURATION
            yield mirror

    @contextmanager
    def renewed(self) -> Iterator[None]:
        """Keeps the lease through a long scan or a slow reply."""
        finished = threading.Event()
        threading.Thread(target=self._renew_until, args=[finished], daemon=True).start()
        try:
            yield
        finally:
            finished.set()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Gives the connection back afterwards, since a call to the forge may follow."""
        try:
            with tenant_scope(self.tenant_id):
                yield
        finally:
            connection.close()

    def _renew_until(self, finished: threading.Event) -> None:
        while not finished.wait(RENEW_EVERY.total_seconds()):
            try:
                with self.transaction():
                    self._held().update(leased_until=timezone.now() + DURATION)
            except Error as error:
                logger.warning("The lease on mirror %s was not renewed: %s", self.mirror_id, error)

    def _held(self) -> QuerySet[Mirror]:
        return Mirror.objects.filter(pk=self.mirror_id, lease=self.token)
