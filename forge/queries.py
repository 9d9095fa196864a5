"""The grant rule as SQL, for other apps' hand-written statements, and the statement behind the search box."""

from datetime import datetime
from functools import cache
from typing import NamedTuple

from django.conf import settings
from django.db import connection
from django.db.models import BigIntegerField, BooleanField, Q, TextField
from django.db.models.expressions import RawSQL
from django.db.models.sql import Query
from psycopg import sql

from compass.accounts.models import Account
from compass.core import prepared
from forge.grants import GrantScope
from forge.models import Issue, PullRequest, RefName
from forge.observations import ForgeState

# Each branch has an index of its own, so no row that closed long ago is read unless its ref is asked for.
_CANDIDATES = """
    SELECT {columns}, 0 AS rank FROM {rows} WHERE id = ANY(ARRAY(SELECT {key} FROM {names} WHERE ref = ANY(%(refs)s)))
    UNION ALL
    SELECT {columns}, 1 FROM {rows} WHERE forge_state = {open} AND {matches}
    UNION ALL
    SELECT {columns}, 2 FROM (SELECT * FROM {rows} WHERE updated_at > %(since)s OFFSET 0) recent
    WHERE forge_state <> {open} AND {matches}
"""
_MATCHES = """
    CASE WHEN ref || title ILIKE ALL(%(containing)s) THEN
        ref || ' ' || title ~ ALL(%(wanted)s) AND NOT ref || ' ' || title ~ ANY(%(unwanted)s) AND ref <> ALL(%(refs)s)
    END
"""
_FIND_ROWS = """
    SELECT ref, title, url, state, is_pull_request
    FROM (SELECT * FROM ({pull_requests} UNION ALL {issues}) found ORDER BY rank, updated_at DESC OFFSET 0) item,
        (SELECT id, owner_id, is_admin FROM {accounts} WHERE id = %(viewer)s) viewer
    WHERE forge_state <> {deleted} AND {may_read}
    ORDER BY rank, updated_at DESC LIMIT %(limit)s
"""


class FoundRow(NamedTuple):
    ref: str
    title: str
    url: str
    state: str
    """A pull request's gate, or an issue's state."""
    is_pull_request: bool


def find_rows(
    viewer: Account,
    *,
    refs: list[str],
    words: list[str],
    wanted: list[str],
    unwanted: list[str],
    closed_since: datetime,
    limit: int,
) -> list[FoundRow]:
    """Returns the readable rows that `refs` lead to, then the open ones that match, then those closed lately.

    `wanted` and `unwanted` are regular expressions for a row's ref and title. They are tried only on the rows that
    contain all the `words`, which is a quicker test. Through the ORM, building this takes longer than running it.
    """
    statement = _find_rows(settings.FORGE_DISABLE_SCOPE_ENFORCEMENT)
    values = {"refs": refs, "wanted": wanted, "unwanted": unwanted, "since": closed_since, "limit": limit}
    rows = prepared.rows(statement, viewer=viewer.pk, containing=[f"%{word}%" for word in words], **values)
    return list(map(FoundRow._make, rows))


@cache
def _find_rows(enforcement_disabled: bool) -> str:
    def candidates(model: type[PullRequest | Issue], key: str, state: str) -> sql.Composable:
        columns = "ref, title, url, service, repo, forge_state, updated_at, {} AS state, {} AS is_pull_request"
        return sql.SQL(_CANDIDATES).format(
            columns=sql.SQL(columns).format(sql.Identifier(state), model is PullRequest),
            rows=sql.Identifier(model._meta.db_table),
            key=sql.Identifier(key),
            names=sql.Identifier(RefName._meta.db_table),
            open=ForgeState.OPEN.value,
            matches=sql.SQL(_MATCHES),
        )

    statement = sql.SQL(_FIND_ROWS).format(
        pull_requests=candidates(PullRequest, "pull_request_id", "gate"),
        issues=candidates(Issue, "issue_id", "issue_state"),
        accounts=sql.Identifier(Account._meta.db_table),
        deleted=ForgeState.DELETED.value,
        may_read=may_read("viewer", "item"),
    )
    return statement.as_string()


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
