"""The SQL that works on the database itself, which the ORM cannot express: its catalog, its locks and COPY."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import psycopg
from django.apps import apps
from django.db import connection
from psycopg import Copy
from psycopg.sql import SQL, Composable, Identifier

_MIGRATION_LOCK = 0x636F6D70617373  # "compass"

_TABLES = """
    SELECT relname, array_agg(attname::text ORDER BY attnum), relrowsecurity, relforcerowsecurity,
        EXISTS (SELECT FROM pg_policy WHERE polrelid = pg_class.oid)
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace AND relname ^@ ANY(%s)
      AND relname <> 'django_migrations' AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    GROUP BY pg_class.oid, relname, relrowsecurity, relforcerowsecurity ORDER BY relname
"""
_SEQUENCES = """
    SELECT sequencename, last_value FROM pg_sequences
    WHERE schemaname = current_schema() AND sequencename ^@ ANY(%s)
      AND sequencename <> 'django_migrations_id_seq' AND last_value IS NOT NULL
"""


class Table(NamedTuple):
    name: str
    columns: list[str]
    row_security: bool
    forced: bool
    """Whether row-level security binds the table's owner too."""
    has_policy: bool


def ping() -> None:
    _run("SELECT 1")


def role_bypasses_policies() -> bool:
    return bool(_run("SELECT 1 FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolbypassrls)"))


def tables() -> list[Table]:
    """Returns Compass's tables as they are now, which may be older than the models."""
    return [Table(*row) for row in _run(_TABLES, _prefixes())]


def tenants() -> dict[int, str]:
    """Returns each tenant's slug by its id, under any release's schema."""
    return dict(_run("SELECT id, slug FROM core_tenant ORDER BY id"))


def sequences() -> dict[str, int]:
    return dict(_run(_SEQUENCES, _prefixes()))


def set_sequences(values: Mapping[str, int]) -> None:
    for name, value in values.items():
        _run("SELECT setval(%s, %s)", Identifier(name).as_string(), value)


def has_rows(table: str) -> bool:
    return bool(_run(SQL("SELECT 1 FROM {} LIMIT 1").format(Identifier(table))))


@contextmanager
def migration_lock() -> Iterator[None]:
    """Keeps every other process from migrating, across several transactions.

    A pooler would hand a session's lock on to other clients, so an open transaction on a second connection holds it.
    Those who wait hold no connection meanwhile, or they could take all of a small pool.
    """
    with psycopg.connect(**connection.get_connection_params()) as holder:
        while holder.execute("SELECT pg_try_advisory_xact_lock(%s)", [_MIGRATION_LOCK]).fetchone() != (True,):
            holder.rollback()
            time.sleep(0.2)
        holder.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield


def take_migration_lock() -> None:
    """Keeps every other process from migrating, until the transaction ends."""
    _run("SELECT pg_advisory_xact_lock(%s)", _MIGRATION_LOCK)


def begin_snapshot() -> None:
    """Must be the first statement of its transaction, which then sees the database as of one moment."""
    _run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
    _run("SET LOCAL DateStyle = ISO; SET LOCAL statement_timeout = 0")


@contextmanager
def copy(table: str, columns: list[str], direction: Literal["TO STDOUT", "FROM STDIN"]) -> Iterator[Copy]:
    statement = SQL("COPY {} ({}) {} (ENCODING 'UTF8')").format(Identifier(table), _names(columns), SQL(direction))
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as rows:
        yield rows


def force_policies(tables: Iterable[str], *, forced: bool) -> None:
    connection.check_constraints()  # PostgreSQL alters no table that has deferred checks pending.
    for table in tables:
        _run(
            SQL("ALTER TABLE {} {} ROW LEVEL SECURITY").format(
                Identifier(table), SQL("FORCE" if forced else "NO FORCE")
            )
        )


def truncate(tables: Iterable[str]) -> None:
    _run(SQL("TRUNCATE {}").format(_names(tables)))


def analyze(tables: Iterable[str]) -> None:
    _run(SQL("ANALYZE {}").format(_names(tables)))


def drop(tables: Iterable[str]) -> None:
    _run(SQL("DROP TABLE IF EXISTS {} CASCADE").format(_names(tables)))


def _prefixes() -> list[str]:
    """Leaves out whatever else shares the database."""
    return ["django_", *(f"{app.label}_" for app in apps.get_app_configs())]


def _names(names: Iterable[str]) -> Composable:
    return SQL(", ").join(map(Identifier, names))


def _run(statement: str | Composable, *parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement if isinstance(statement, str) else statement.as_string(), parameters or None)
        return list(cursor.fetchall()) if cursor.description else []
