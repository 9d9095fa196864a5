"""The SQL behind the tenant scope, which the ORM cannot express."""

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


def take_advisory_lock(tenant_id: int, name: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s, hashtext(%s))", [tenant_id, name])
