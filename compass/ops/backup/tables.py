"""Copies every row out of the database, and into an empty one.

The tables are taken from the catalog and not from the models, because the schema may be older than this code.
"""

import importlib.metadata
import shutil
from zipfile import ZipFile

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from compass.core.errors import FailedPrecondition
from compass.core.tenancy import tenant_scope
from compass.ops import queries
from compass.ops.backup.archive import Manifest, member


@transaction.atomic
def dump(archive: ZipFile) -> Manifest:
    """Writes one snapshot, in which a table with a policy is read once for each tenant. It holds up no writer."""
    queries.begin_snapshot()
    if not (migrations := sorted(MigrationRecorder(connection).applied_migrations())):
        raise FailedPrecondition("This database holds no Compass installation, so there is nothing to back up.")
    tables, tenants = queries.tables(), queries.tenants()
    for table in tables:
        with archive.open(member(table.name), "w", force_zip64=True) as file:
            # A policy that is not forced lets the owner see all rows from any one scope.
            for tenant_id in tenants if table.forced else list(tenants)[:1]:
                with tenant_scope(tenant_id), queries.copy(table.name, table.columns, "TO STDOUT") as rows:
                    for row in rows:
                        file.write(row)
    return Manifest(
        version=importlib.metadata.version("compass-board"),
        taken_at=timezone.now(),
        tenants=list(tenants.values()),
        migrations=migrations,
        columns={table.name: table.columns for table in tables},
        sequences=queries.sequences(),
    )


def load(archive: ZipFile, manifest: Manifest) -> None:
    """Builds the schema as it was at the backup, and fills it. The caller holds a transaction."""
    queries.take_migration_lock()
    _clear_unused_schema()
    executor = MigrationExecutor(connection)
    steps = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [(step, back) for step, back in steps if (step.app_label, step.name) in manifest.migrations]
    executor.migrate(None, plan=plan)

    tables = queries.tables()
    forced = [table.name for table in tables if table.forced]
    # COPY refuses to write under a policy. Nobody sees the tables before the commit.
    queries.force_policies(forced, forced=False)
    queries.truncate(table.name for table in tables)  # Removes what migrations put in.
    for name, columns in manifest.columns.items():
        with archive.open(member(name)) as file, queries.copy(name, columns, "FROM STDIN") as rows:
            shutil.copyfileobj(file, rows)
    queries.force_policies(forced, forced=True)
    queries.set_sequences(manifest.sequences)
    queries.analyze(table.name for table in tables)


def _clear_unused_schema() -> None:
    """Any command leaves the schema and the default tenant behind. They are nobody's data, so they may go."""
    tables = queries.tables()
    if tables and not (MigrationRecorder(connection).has_table() and _is_unused(tables)):
        raise FailedPrecondition(
            "This installation is not empty. Restore into a new COMPASS_HOME or database. Nothing was changed."
        )
    queries.drop([*(table.name for table in tables), "django_migrations"])


def _is_unused(tables: list[queries.Table]) -> bool:
    if "core_tenant" not in [table.name for table in tables] or len(tenants := queries.tenants()) != 1:
        return False
    with tenant_scope(next(iter(tenants))):
        return not any(queries.has_rows(table.name) for table in tables if table.row_security)
