"""Makes the database fit to use."""

import psycopg
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from compass.core.tenancy import role_bypasses_policies
from compass.launcher import LaunchError

_MIGRATION_LOCK = 0x636F6D70617373  # "compass"


def check_database() -> None:
    try:  # Straight, because the pool would retry for a while and then hide the reason.
        psycopg.connect(**connection.get_connection_params()).close()
    except psycopg.OperationalError as error:
        raise LaunchError(f"Cannot connect to PostgreSQL: {str(error).splitlines()[0]}") from None
    if role_bypasses_policies():
        raise LaunchError(
            "The role in COMPASS_DATABASE_URL is a superuser or has BYPASSRLS, so it would see every tenant. "
            "Use an ordinary role that owns the database."
        )


def migrate() -> None:
    """Safe beside other processes that start at the same moment."""
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
            call_command("migrate", verbosity=0, skip_checks=True)
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])
