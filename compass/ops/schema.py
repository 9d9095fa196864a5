"""Checks the database connection and role, and applies migrations."""

from collections.abc import Iterable

import psycopg
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from compass.launcher import LaunchError
from compass.ops import queries
from compass.ops.database import pooler


def check_connection() -> None:
    try:  # Directly, because the pool would retry for a while and then hide the reason.
        psycopg.connect(**connection.get_connection_params()).close()
    except psycopg.OperationalError as error:
        raise LaunchError(f"Cannot connect to PostgreSQL: {str(error).splitlines()[0]}") from None


def check_database() -> None:
    check_connection()
    for fault in pooler.faults(connection.get_connection_params()):
        raise LaunchError(f"{fault.detail} {fault.mend}")
    if queries.role_bypasses_policies():
        raise LaunchError(
            "The role in COMPASS_DATABASE_URL is a superuser or has BYPASSRLS, so it would see every tenant. "
            "Use an ordinary role that owns the database. Behind a pooler, that is the role as which it logs in."
        )


def pending() -> int:
    executor = MigrationExecutor(connection)
    return len(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def unknown(migrations: Iterable[tuple[str, str]]) -> list[str]:
    """Returns those of the migrations that only a later release has."""
    known = MigrationLoader(None).disk_migrations
    return [f"{app}.{name}" for app, name in migrations if (app, name) not in known]


def migrate() -> None:
    """Applies pending migrations. Several processes may call it at the same moment."""
    if pending():
        with queries.migration_lock():
            call_command("migrate", verbosity=0, skip_checks=True)
