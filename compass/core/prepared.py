"""Prepared statements, for the few queries that nearly every call makes.

Building a queryset and planning its SQL cost several times as much as running it. A prepared query pays for both once.
Only the statement is kept, never a result. Behind a pooler it may be planned at each run: compass/ops/database decides.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import Any, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.utils import CursorWrapper
from django.db.models import (
    BigIntegerField,
    BooleanField,
    Expression,
    F,
    Field,
    Func,
    Model,
    Q,
    QuerySet,
    Subquery,
    Value,
)
from django.db.models.lookups import IsNull
from psycopg.pq import Format
from psycopg.sql import SQL, Composable, Identifier

M = TypeVar("M", bound=Model)


def rows(sql: str | Composable, **values: object) -> list[Any]:
    """Runs a statement whose parameters are written `%(name)s`, and returns its rows.

    PostgreSQL plans and keeps each distinct text, so values go in parameters and never in the statement.
    """
    if isinstance(sql, Composable):
        sql = sql.as_string()
    database = connections[DEFAULT_DB_ALIAS]
    database.ensure_connection()
    cursor: Any = psycopg.Cursor(database.connection)
    cursor.format = Format.BINARY  # Also avoids Django's reader of times, which is written in Python.
    CursorWrapper(cursor, database).execute(sql, values)  # type: ignore[arg-type]
    return list(cursor.fetchall()) if cursor.pgresult.nfields else []


def compose(template: str, **parts: Composable | type[Model]) -> Composable:
    """Fills in a statement's `{name}`s. A model stands for its table."""
    tables = {name: Identifier(part._meta.db_table) for name, part in parts.items() if isinstance(part, type)}
    return SQL(template).format(**parts | tables)


class Parameter(Expression):
    """Stands in a `Query`'s queryset for a value that each run supplies."""

    def __init__(self, name: str, output_field: "Field[Any, Any] | None" = None) -> None:
        super().__init__(output_field or BigIntegerField())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return f"<<{self.name}>>", []


class IdList(Parameter):
    """A list of ids, for an `__in` lookup."""

    type = "bigint"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return f"(SELECT unnest(<<{self.name}>>::{self.type}[]))", []


class TextList(IdList):
    type = "text"


class UuidList(IdList):
    type = "uuid"


class Ids(Func):
    """Known ids, for an `__in` lookup in any queryset. As one array they cost far less than a parameter for each."""

    template = "(SELECT unnest(%(expressions)s::bigint[]))"

    def __init__(self, ids: Iterable[int]) -> None:
        super().__init__(Value(f"{{{','.join(map(str, ids))}}}"))


class Query:
    """Decorates a function that builds a queryset from `Parameter`s. Calling it with their values gives the rows."""

    def __init__(self, build: Callable[[], QuerySet[Any, Any]]) -> None:
        self._build = build

    def __call__(self, **values: object) -> list[Any]:
        return rows(self._sql, **values)

    def first(self, count: int | None, **values: object) -> list[Any]:
        """Returns at most so many rows, or with None all."""
        return rows(f"{self._sql} LIMIT %(count)s::bigint", count=count, **values)

    @cached_property
    def _sql(self) -> str:
        with_constants = connection.ops.compose_sql(*self._build().query.sql_with_params())  # type: ignore[attr-defined]
        return re.sub(r"<<(\w+)>>", r"%(\1)s", with_constants.replace("%", "%%"))


def equals(field: str, value: object) -> Q:
    """An equality that PostgreSQL takes to match few rows, and so looks up in an index.

    A statement is planned without its values. Where one user owns most rows, `=` would be planned for that user.
    """
    return Q(**{f"{field}__gte": value, f"{field}__lte": value})


def finds(rows: QuerySet[Any]) -> Q:
    """Like `Exists`, but always looked up for one outer row at a time.

    PostgreSQL may answer `Exists` from a hash of all that it could ever match, and so read every old agent's rows.
    """
    return Q(IsNull(Subquery(rows.values_list(Value(1))[:1]), False))


def is_among(field: str, ids: Expression | Subquery) -> Q:
    """Like `__in` for an array of ids, which PostgreSQL then looks up first.

    `__in` is a join. It comes last among more than eight tables, and under a limit may follow a walk through all rows.
    """
    return Q(
        Func(F(field), ids, arg_joiner=" = ANY(", template="%(expressions)s::bigint[])", output_field=BooleanField())
    )


@cache
def columns(model: type[Model], relation: str = "") -> tuple[str, ...]:
    """What a `Query` selects for `instance`. `relation` leads to the model from the query's own."""
    return tuple(f"{relation}{relation and '__'}{field.attname}" for field in model._meta.concrete_fields)


def instance(model: type[M], row: Sequence[Any]) -> M:
    return model.from_db(DEFAULT_DB_ALIAS, columns(model), row)
