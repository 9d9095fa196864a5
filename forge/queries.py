"""SQL that other apps put into their hand-written statements."""

from functools import cache

from django.conf import settings
from django.db import connection
from django.db.models import BigIntegerField, BooleanField, Q, TextField
from django.db.models.expressions import RawSQL
from django.db.models.sql import Query
from psycopg import sql

from forge.grants import GrantScope


def may_read(account: str, row: str) -> sql.SQL:
    """Returns the grant rule as a condition on two table aliases.

    `account` must have the columns `id`, `owner_id` and `is_admin`, and `row` must have `service` and `repo`.
    """
    return _compile(account, row, settings.FORGE_DISABLE_SCOPE_ENFORCEMENT)


@cache
def _compile(account: str, row: str, enforcement_disabled: bool) -> sql.SQL:
    """The last argument is only a cache key: the rule reads that setting itself."""
    ids = (RawSQL(sql.Identifier(account, name).as_string(), (), BigIntegerField()) for name in ("id", "owner_id"))
    is_admin = RawSQL(sql.Identifier(account, "is_admin").as_string(), (), BooleanField())
    service, repo = (RawSQL(sql.Identifier(row, name).as_string(), (), TextField()) for name in ("service", "repo"))
    query = Query(None)
    condition = GrantScope(next(ids), next(ids), Q(is_admin)).covers(service, repo).resolve_expression(query)
    text, values = query.get_compiler(connection=connection).compile(condition)
    return sql.SQL(f"({connection.ops.compose_sql(text, values)})")  # type: ignore[attr-defined]
