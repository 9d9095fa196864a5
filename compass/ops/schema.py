"""Makes the database fit to use."""

from collections.abc import Iterable

import psycopg
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from compass.core.tenancy import role_bypasses_policies
from compass.launcher import LaunchError

_MIGRATION_LOCK = 0x636F6D70617373  # "compass"


def check_connection() -> None:
    try:  # Straight, because the pool would retry for a while and then hide the reason.
        psycopg.connect(**connection.get_connection_params()).close()
    except psycopg.OperationalError as error:
        raise LaunchError(f"Cannot connect to PostgreSQL: {str(error).splitlines()[0]}") from None


def check_database() -> None:
    check_connection()
    if role_bypasses_policies():
        raise LaunchError(
            "The role in COMPASS_DATABASE_URL is a superuser or has BYPASSRLS, so it would see every tenant. "
            "Use an ordinary role that owns the database."
        )


def pending() -> int:
    executor = MigrationExecutor(connection)
    return len(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def unknown(migrations: Iterable[tuple[str, str]]) -> list[str]:
    """Those that only a later release has."""
    known = MigrationLoader(None).disk_migrations
    return [f"{app}.{name}" for app, name in migrations if (app, name) not in known]


def lock_for_the_transaction() -> None:
    """Keeps every other process from migrating."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_MIGRATION_LOCK])


def migrate() -> None:
    """Safe beside other processes that start at the same moment."""
    if pending():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
            call_command("migrate", verbosity=0, skip_checks=True)
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])
