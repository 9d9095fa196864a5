"""The hand-written SQL of reports, which read hundreds of thousands of rows.

Each statement takes its rows from a queryset, so the rules of access stay in `history.selectors.readable`. Most run
that queryset once for each day or agent, in a lateral join. Each run then reads one range of an index in order, and
nothing has to be sorted or spill to disk.
"""

import struct
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import connection
from django.db.models import BigIntegerField, DateTimeField, Q, QuerySet, TextField
from django.db.models.expressions import RawSQL

from boards.history.schemas import WaitedOn
from boards.report.days import Days
from boards.usage.schemas import Spent

ON_THE_DAY = Q(at__gte=RawSQL("day.since", [], DateTimeField()), at__lt=RawSQL("day.until", [], DateTimeField()))
"""For the querysets of `for_each_day` and `usage`."""

THE_AGENT: Any = RawSQL("waiter.agent", [], BigIntegerField())
THE_PARTY = RawSQL("waiter.party", [], TextField())
"""For the queryset of `ended_waits`."""

_FOR_EACH_DAY = """
    SELECT day.place - 1, found.*
    FROM unnest(%s::timestamptz[], %s::timestamptz[]) WITH ORDINALITY day(since, until, place), LATERAL ({rows}) found
"""

_FINISHED = """
    SELECT agent, array_agg(width_bucket(at, %s::timestamptz[]) - 1) FROM (
        SELECT DISTINCT ON (task_id) agent, at FROM ({rows}) done(task_id, agent, at) ORDER BY task_id, at DESC
    ) last_time GROUP BY agent
"""

# Packed as bytes, they are fetched and merged in Python sooner than a window function can merge them.
_WAITS = """
    SELECT agent, party, packed
    FROM (SELECT * FROM unnest(%s::bigint[]) agent, unnest(%s::text[]) party) waiter, LATERAL (
        SELECT string_agg(timestamptz_send(since) || timestamptz_send(at), '') AS packed FROM ({rows}) wait(since, at)
    ) its_waits
"""

_USAGE = """
    SELECT day.place - 1, agent_id, model, {sums}
    FROM unnest(%s::bigint[]) wanted(agent_id) JOIN (
        unnest(%s::timestamptz[], %s::timestamptz[]) WITH ORDINALITY day(since, until, place)
        CROSS JOIN LATERAL ({{rows}}) found
    ) USING (agent_id)
    GROUP BY GROUPING SETS (day.place, agent_id, model)
""".format(sums=", ".join(f"sum({name})" for name in Spent.model_fields))


def for_each_day(days: Days, rows: QuerySet[Any, Any]) -> list[Any]:
    """Runs a queryset that is filtered by `ON_THE_DAY`. Each of its rows comes with the day's place before it."""
    return _run(_FOR_EACH_DAY, rows, days.starts, days.ends)


def finished(days: Days, done: QuerySet[Any]) -> list[tuple[int, list[int]]]:
    """Returns each agent's id, and for each task that it was the last to finish, the place of that day."""
    return _run(_FINISHED, done.values_list("task_id", "agent", "at"), days.starts)


def ended_waits(
    agent_ids: Collection[int], entries: QuerySet[Any]
) -> Iterator[tuple[int, WaitedOn, Iterator[tuple[int, int]]]]:
    """Yields each agent and party with the start and end of its waits in `microseconds`, the last to end first.

    `entries` is filtered by `THE_AGENT` and `THE_PARTY`.
    """
    rows = entries.order_by("-at").values_list("waited_since", "at")
    for agent_id, party, packed in _run(_WAITS, rows, list(agent_ids), [party.value for party in WaitedOn]):
        yield agent_id, WaitedOn(party), struct.iter_unpack("!qq", packed or b"")


def microseconds(moment: datetime) -> int:
    """Returns a time as PostgreSQL counts it."""
    return (moment - datetime(2000, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


def usage(days: Days, agent_ids: Collection[int], sums: QuerySet[Any, Any]) -> list[Any]:
    """Adds up these agents' `sums`, which are by `agent_id` and `model` and filtered by `ON_THE_DAY`.

    A row is a day's place, an agent's id and a model, of which only one is not None, and then the fields of `Spent`.
    """
    return _run(_USAGE, sums, list(agent_ids), days.starts, days.ends)


def _run(template: str, rows: QuerySet[Any, Any], *values: object) -> list[Any]:
    """`values` are for the placeholders, which all come before `{rows}`."""
    inner, its_values = rows.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(template.format(rows=inner), [*values, *its_values])  # type: ignore[list-item]
        return list(cursor.fetchall())
