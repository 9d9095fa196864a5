"""The tenant scope: the only way to see or change a tenant's rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection, transaction

from compass.core import prepared

# Left to its defaults, PostgreSQL plans most prepared queries afresh at every run, expects a spinning disk and so scans
# whole tables, and compiles queries that take milliseconds. Set here, these hold on any server and behind any pooler.
_SET = """
    SELECT set_config('rls.tenant_id', %(tenant)s, true), set_config('plan_cache_mode', 'force_generic_plan', true),
        set_config('random_page_cost', '1.1', true), set_config('jit', 'off', true)
"""

_current: ContextVar[int | None] = ContextVar("tenant", default=None)


@contextmanager
def tenant_scope(tenant_id: int) -> Iterator[None]:
    """One transaction in which the policies admit this tenant's rows. Make no network call inside it.

    Entering it again for the same tenant joins the open transaction.
    """
    if (active := _current.get()) is not None:
        if active != tenant_id:
            raise RuntimeError("A transaction cannot switch to another tenant.")
        yield
        return
    nested = connection.in_atomic_block
    with transaction.atomic():
        _set(str(tenant_id))
        token = _current.set(tenant_id)
        try:
            yield
        finally:
            _current.reset(token)  # Before the commit, so that its hooks can open a scope of their own.
        if nested and not connection.needs_rollback:
            _set("")  # The setting would otherwise outlive our savepoint.


def current_tenant() -> int:
    if (tenant_id := _current.get()) is None:
        raise RuntimeError("This must run inside tenant_scope().")
    return tenant_id


def lock(name: str) -> None:
    """Waits for the tenant's lock of that name, and holds it until the transaction ends."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s, hashtext(%s))", [current_tenant(), name])


def role_bypasses_policies() -> bool:
    with connection.cursor() as cursor:
        cursor.execute("SELECT FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolbypassrls)")
        return bool(cursor.rowcount)


def _set(value: str) -> None:
    prepared.rows(_SET, tenant=value)
