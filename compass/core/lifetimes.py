"""Prunes rows that have had their time. Each app declares its lifetimes in its `lifetimes.py`."""

from datetime import datetime, timedelta
from functools import cache
from typing import Any, ClassVar, TypeVar

from django.db import OperationalError, transaction
from django.db.models import Model, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import autodiscover_modules
from psycopg.errors import LockNotAvailable

from compass.core import queries
from compass.core.tenancy import tenant_scope

LONGEST_WAIT = timedelta(milliseconds=300)
"""For any lock. It is well under PostgreSQL's `deadlock_timeout`, so in a deadlock it is the batch that gives way."""

Position = tuple[datetime, Any]
"""The time and primary key of the last row that was looked at."""


class Lifetime:
    """Ends a table's rows once their `since` is more than `kept_for` ago, except those that are still `in_use`."""

    model: ClassVar[type[Model]]
    since: ClassVar[str]
    """Rows are read in the order of this column, so it needs an index that starts with the tenant."""
    among: ClassVar[Q] = Q()
    batch_size: ClassVar[int] = 500
    per_tenant: ClassVar[bool] = True

    @property
    def kept_for(self) -> timedelta:
        raise NotImplementedError

    def in_use(self, batch: QuerySet[Any], cutoff: datetime) -> Q:
        """Returns the condition on which a row of the batch stays, however old it is."""
        return Q()

    def lock(self) -> None:
        """Takes the lock that the table's writers hold, if they have one. It must not be one that a patch takes."""

    def end(self, rows: QuerySet[Any]) -> None:
        rows.delete()

    def old(self, cutoff: datetime) -> QuerySet[Any]:
        return self.model._default_manager.filter(self.among, **{f"{self.since}__lt": cutoff})

    def prune_batch(self, tenant_id: int | None, after: Position | None = None) -> Position | None:
        """Looks at one batch in a transaction of its own. Returns where the next starts, or None after the last.

        Rows that stay count towards the batch, so its work is bounded however many of them there are.
        """
        cutoff = timezone.now() - self.kept_for
        old = self.old(cutoff).order_by(self.since, "pk")
        if after:
            old = old.filter(**{f"{self.since}__gte": after[0]}).exclude(**{self.since: after[0], "pk__lte": after[1]})
        with transaction.atomic() if tenant_id is None else tenant_scope(tenant_id):
            found: list[Position] = list(old.values_list(self.since, "pk")[: self.batch_size])
            if found:
                self._end_unless_busy(self.old(cutoff).filter(pk__in=[pk for _, pk in found]), cutoff)
        return found[-1] if len(found) == self.batch_size else None

    def _end_unless_busy(self, batch: QuerySet[Any], cutoff: datetime) -> None:
        """What someone else has locked is left for the next sweep."""
        try:
            with transaction.atomic():
                queries.limit_lock_waits(LONGEST_WAIT)
                unused = batch.exclude(self.in_use(batch, cutoff)).values_list("pk", flat=True)
                if not unused.exists():
                    return
                self.lock()
                if ids := list(unused.select_for_update(of=["self"], no_key=True, skip_locked=True)):
                    self.end(self.model._default_manager.filter(pk__in=ids))
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable):
                raise


_Class = TypeVar("_Class", bound=type[Lifetime])
_registered: dict[str, Lifetime] = {}


def register(lifetime: _Class) -> _Class:
    """A sweep goes through one module's lifetimes in the order in which they are written."""
    _registered[f"{lifetime.__module__}.{lifetime.__name__}"] = lifetime()
    return lifetime


@cache
def registered() -> dict[str, Lifetime]:
    autodiscover_modules("lifetimes")
    return _registered
