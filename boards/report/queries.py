"""The hand-written SQL of reports, which read hundreds of thousands of rows.

Each statement takes its rows from a queryset, so the rules of access stay in `history.selectors.readable`. Most run
that queryset once for each day or agent, in a lateral join. Each run then reads one range of an index in order, and
nothing has to be sorted or spill to disk.
"""

from collections.abc import Collection, Mapping
from datetime import datetime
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
"""For the queryset of `merged_waits`."""

_FOR_EACH_DAY = """
    SELECT day.place - 1, found.*
    FROM unnest(%s::timestamptz[], %s::timestamptz[]) WITH ORDINALITY day(since, until, place), LATERAL ({rows}) found
"""

_FINISHED = """
    SELECT agent, array_agg(width_bucket(at, %s::timestamptz[]) - 1) FROM (
        SELECT DISTINCT ON (task_id) agent, at FROM ({rows}) done(task_id, agent, at) ORDER BY task_id, at DESC
    ) last_time GROUP BY agent
"""

# Going back in time by their ends, each wait keeps only what lies before the start of every later one.
_MERGED_WAITS = """
    SELECT waiter.agent, waiter.party, first_day - 1, last_day - 1, sum(count)::bigint, sum(starts), sum(ends)
    FROM unnest(%s::bigint[], %s::text[], %s::timestamptz[]) waiter(agent, party, until), LATERAL (
        SELECT width_bucket(began, %s::timestamptz[]) AS first_day, width_bucket(ended, %s::timestamptz[]) AS last_day,
            count(*), sum(date_part('epoch', began)) AS starts, sum(date_part('epoch', ended)) AS ends
        FROM (
            SELECT greatest(since, %s) AS began, least(at, waiter.until, min(since) OVER later) AS ended
            FROM ({rows}) wait(since, at)
            WINDOW later AS (ORDER BY at DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
        ) part
        WHERE began < ended GROUP BY 1, 2
    ) sums
    GROUP BY GROUPING SETS ((waiter.agent, waiter.party), (waiter.party, first_day, last_day))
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


def merged_waits(days: Days, waits: QuerySet[Any], until: Mapping[tuple[int, WaitedOn], datetime]) -> list[Any]:
    """Sums the waits of each agent and party up to its time in `until`, counting no moment twice.

    `waits` is filtered by `THE_AGENT` and `THE_PARTY`. A row is an agent, a party and the arguments of
    `Days.seconds_of`. It is either for one agent and has no days, or for all and has no agent.
    """
    agents, parties = [agent for agent, _ in until], [party.value for _, party in until]
    values = (agents, parties, list(until.values()), days.starts, days.starts, days.since)
    return _run(_MERGED_WAITS, waits.values_list("waited_since", "at"), *values)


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
