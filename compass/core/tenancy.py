"""The tenant scope: the only way to see or change a tenant's rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection, transaction

from compass.core import queries

_current: ContextVar[int | None] = ContextVar("tenant", default=None)


@contextmanager
def tenant_scope(tenant_id: int) -> Iterator[None]:
    """Opens a transaction in which row-level security admits only this tenant's rows. Make no network call inside it.

    Entering it again for the same tenant joins the open transaction.
    """
    if (active := _current.get()) is not None:
        if active != tenant_id:
            raise RuntimeError("A transaction cannot switch to another tenant.")
        yield
        return
    nested = connection.in_atomic_block
    with transaction.atomic():
        queries.set_tenant(tenant_id)
        token = _current.set(tenant_id)
        try:
            yield
        finally:
            _current.reset(token)  # Before the commit, so that its hooks can open a scope of their own.
        if nested and not connection.needs_rollback:
            queries.set_tenant(None)  # The setting would otherwise outlive our savepoint.


def current_tenant() -> int:
    if (tenant_id := _current.get()) is None:
        raise RuntimeError("This must run inside tenant_scope().")
    return tenant_id


def lock(name: str, *, shared: bool = False) -> None:
    """Waits for the tenant's lock of that name, and holds it until the transaction ends. Many can hold it `shared`."""
    queries.take_advisory_lock(current_tenant(), name, shared=shared)
