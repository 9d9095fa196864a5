"""Copies every row out of the database, and into an empty one.

The tables are taken from the catalog and not from the models, because the schema may be older than this code.
"""

import importlib.metadata
import shutil
from typing import Any, NamedTuple
from zipfile import ZipFile

from django.apps import apps
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from compass.core.errors import FailedPrecondition
from compass.core.tenancy import tenant_scope
from compass.ops import schema
from compass.ops.backup.archive import Manifest, member

_TABLES = """
    SELECT relname, array_agg(attname::text ORDER BY attnum), relrowsecurity, relforcerowsecurity
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace AND relname ^@ ANY(%s)
      AND relname <> 'django_migrations' AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    GROUP BY relname, relrowsecurity, relforcerowsecurity ORDER BY relname
"""
_SEQUENCES = """
    SELECT sequencename, last_value FROM pg_sequences
    WHERE schemaname = current_schema() AND sequencename ^@ ANY(%s)
      AND sequencename <> 'django_migrations_id_seq' AND last_value IS NOT NULL
"""


class _Table(NamedTuple):
    name: str
    columns: list[str]
    has_policy: bool
    forced: bool


def dump(archive: ZipFile) -> Manifest:
    """One snapshot, in which a table with a policy is read once for each tenant. It holds up no writer."""
    with transaction.atomic(), connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        cursor.execute("SET LOCAL DateStyle = ISO; SET LOCAL statement_timeout = 0")
        if not (migrations := sorted(MigrationRecorder(connection).applied_migrations())):
            raise FailedPrecondition("This database holds no Compass installation, so there is nothing to back up.")
        tables, tenants = _tables(), dict(_rows("SELECT id, slug FROM core_tenant ORDER BY id"))
        for table in tables:
            with archive.open(member(table.name), "w", force_zip64=True) as file:
                # A policy that is not forced lets the owner see all rows from any one scope.
                for tenant_id in tenants if table.forced else list(tenants)[:1]:
                    with tenant_scope(tenant_id), cursor.copy(_copy(table.name, table.columns, "TO STDOUT")) as rows:
                        for row in rows:
                            file.write(row)
        return Manifest(
            version=importlib.metadata.version("compass-board"),
            taken_at=timezone.now(),
            tenants=list(tenants.values()),
            migrations=migrations,
            columns={table.name: table.columns for table in tables},
            sequences=dict(_rows(_SEQUENCES, _prefixes())),
        )


def load(archive: ZipFile, manifest: Manifest) -> None:
    """Builds the schema as it was at the backup, and fills it. The caller holds a transaction."""
    with connection.cursor() as cursor, connection.wrap_database_errors:
        schema.lock_for_the_transaction()
        _clear_unused_schema(cursor)
        executor = MigrationExecutor(connection)
        steps = executor.migration_plan(executor.loader.graph.leaf_nodes())
        plan = [(step, back) for step, back in steps if (step.app_label, step.name) in manifest.migrations]
        executor.migrate(None, plan=plan)

        tables = _tables()
        forced = [_quote(table.name) for table in tables if table.forced]
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED")  # Pending checks bar an ALTER.
        cursor.execute(f"TRUNCATE {', '.join(_quote(table.name) for table in tables)}")  # What migrations put in.
        for name in forced:  # COPY refuses to write under a policy. Nobody sees the tables before the commit.
            cursor.execute(f"ALTER TABLE {name} NO FORCE ROW LEVEL SECURITY")
        for name, columns in manifest.columns.items():
            with archive.open(member(name)) as file, cursor.copy(_copy(name, columns, "FROM STDIN")) as rows:
                shutil.copyfileobj(file, rows)
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        for name in forced:
            cursor.execute(f"ALTER TABLE {name} FORCE ROW LEVEL SECURITY")
        for name, value in manifest.sequences.items():
            cursor.execute("SELECT setval(%s, %s)", [_quote(name), value])
        cursor.execute(f"ANALYZE {', '.join(_quote(table.name) for table in tables)}")


def _clear_unused_schema(cursor: Any) -> None:
    """A command that merely ran here has left the schema and the default tenant, which are nobody's data."""
    tables = _tables()
    if tables and not (MigrationRecorder(connection).has_table() and _is_unused(tables)):
        raise FailedPrecondition(
            "This installation is not empty. Restore into a new COMPASS_HOME or database. Nothing was changed."
        )
    for name in [*(table.name for table in tables), "django_migrations"]:
        cursor.execute(f"DROP TABLE IF EXISTS {_quote(name)} CASCADE")


def _is_unused(tables: list[_Table]) -> bool:
    if "core_tenant" not in [table.name for table in tables]:
        return False
    tenants = _rows("SELECT id FROM core_tenant")
    if len(tenants) != 1:
        return False
    with tenant_scope(tenants[0][0]):
        return not any(_rows(f"SELECT 1 FROM {_quote(table.name)} LIMIT 1") for table in tables if table.has_policy)


def _tables() -> list[_Table]:
    return [_Table(*row) for row in _rows(_TABLES, _prefixes())]


def _prefixes() -> list[str]:
    """Leaves out whatever else shares the database."""
    return ["django_", *(f"{app.label}_" for app in apps.get_app_configs())]


def _rows(query: str, *parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(query, parameters or None)
        return list(cursor.fetchall())


def _copy(table: str, columns: list[str], direction: str) -> str:
    return f"COPY {_quote(table)} ({', '.join(map(_quote, columns))}) {direction} (ENCODING 'UTF8')"


def _quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
