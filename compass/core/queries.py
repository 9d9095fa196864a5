"""The SQL behind the tenant scope, which the ORM cannot express."""

from datetime import timedelta

from django.db import connection

from compass.core import prepared

# Left to its defaults, PostgreSQL plans most prepared queries afresh at every run, expects a spinning disk and so scans
# whole tables, and compiles queries that take milliseconds. Set here, these hold on any server and behind any pooler.
_SET_TENANT = """
    SELECT set_config('rls.tenant_id', %(tenant)s, true), set_config('plan_cache_mode', 'force_generic_plan', true),
        set_config('random_page_cost', '1.1', true), set_config('jit', 'off', true)
"""


def set_tenant(tenant_id: int | None) -> None:
    """Tells the row-level security policies whose rows to admit, until the transaction ends."""
    prepared.rows(_SET_TENANT, tenant=str(tenant_id or ""))


def take_advisory_lock(tenant_id: int, name: str, *, shared: bool = False) -> None:
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    prepared.rows(f"SELECT {function}(%(tenant)s::integer, hashtext(%(name)s))", tenant=tenant_id, name=name)


def limit_lock_waits(longest: timedelta) -> None:
    """Until the transaction ends, a statement fails once it has waited this long for a lock."""
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL lock_timeout = %s", [longest // timedelta(milliseconds=1)])
