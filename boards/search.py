"""Finds boards. The filters on tasks must all hold for one and the same task.

The SQL is put together from fixed pieces. Whatever a caller sent reaches it only as a parameter.
"""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from boards import selectors, storage, ties, words
from boards.inputs import Filters, Moment
from boards.patching import tidy_ref
from boards.schemas import BoardPage, Task, WaitingOn
from compass.accounts.models import ACCOUNT_COLUMNS, Account, account_from
from compass.accounts.schemas import tidy_handle
from compass.accounts.selectors import VISIBLE_SQL, no_agent, visible_agents
from compass.core import paging, prepared
from compass.core.serialization import JsonData
from compass.refs import Grammar
from forge import selectors as forge
from forge.models import RefName

_WRITTEN = "coalesce(board.written_at, 'epoch')"
_VISIBLE = f"agent.retired_at IS NULL AND {VISIBLE_SQL}"


class Match(NamedTuple):
    agent: Account
    written: datetime
    keys: list[str]


class _Values(dict[str, object]):
    def bind(self, value: object) -> str:
        self[name := f"value{len(self)}"] = value
        return f"%({name})s"


def search(viewer: Account, filters: Filters, handles: list[str], field: str = "agent") -> JsonData[BoardPage]:
    """Most recently written first. `field` is what the caller's door calls `handles`."""
    grammar = forge.grammar()
    found = matches(viewer, filters, grammar, handles, field, limit=filters.limit + 1)
    found, cursor = paging.split(found, filters.limit, lambda match: (match.written, match.agent.handle))
    stored = storage.read([match.agent.pk for match in found])
    boards = selectors.boards(viewer, [match.agent for match in found], grammar, stored)
    for match, board in zip(found, boards, strict=True):
        board["matched_task_keys"] = [key for key in stored[match.agent.pk].task_keys if key in match.keys]
    return JsonData(BoardPage, {"results": boards, "next": cursor})


def matches(
    viewer: Account, filters: Filters, grammar: Grammar, handles: list[str], field: str, *, limit: int | None
) -> list[Match]:
    """A retired agent is found only by name."""
    values = _Values(viewer=viewer.pk, limit=limit)
    where = [f"agent.id = ANY({values.bind(_named(viewer, handles, field))}::bigint[])" if handles else _VISIBLE]
    if filters.halt:
        where.append(f"board.halt ->> 'kind' = {values.bind(filters.halt.value)}")
    if filters.cursor:
        written, handle = map(values.bind, paging.read_cursor(filters.cursor, tuple[Moment, str]))
        where.append(f"({_WRITTEN} < {written} OR {_WRITTEN} = {written} AND agent.handle > {handle})")
    if on_tasks := _task_conditions(filters, grammar, values.bind):
        # As in the roster's count, a pull request waits on the operator even if it is on no task.
        untracked = filters.waiting_on == WaitingOn.OPERATOR and len(on_tasks) == 1
        otherwise = f" OR agent.id IN (SELECT agent_id FROM ({ties.waiting_on_operator_sql()}) waiting)"
        where.append(f"(matched.keys IS NOT NULL{otherwise if untracked else ''})")
    sql = f"""
        WITH matched AS MATERIALIZED (
            SELECT agent_id, array_agg(key) AS keys FROM boards_task task
            WHERE {" AND ".join(on_tasks) or "false"} GROUP BY agent_id
        )
        SELECT {_WRITTEN}, matched.keys, {", ".join(f"agent.{column}" for column in ACCOUNT_COLUMNS)}
        FROM accounts_account agent
        LEFT JOIN boards_board board ON board.agent_id = agent.id
        LEFT JOIN matched ON matched.agent_id = agent.id
        WHERE {" AND ".join(where)} ORDER BY 1 DESC, agent.handle LIMIT %(limit)s::integer
    """
    return [Match(account_from(agent), written, keys or []) for written, keys, *agent in prepared.rows(sql, **values)]


def matching_tasks(viewer: Account, query: str, grammar: Grammar, limit: int) -> list[tuple[str, Task]]:
    """Each with its agent's handle. Unfinished ones come first, then those on the latest boards."""
    values = _Values(viewer=viewer.pk, limit=limit)
    sql = f"""
        SELECT agent.id, agent.handle, task.key FROM boards_task task
        JOIN accounts_account agent ON agent.id = task.agent_id JOIN boards_board board USING (agent_id)
        WHERE {_VISIBLE} AND {words.matching(query, grammar, values.bind)}
        ORDER BY task.state = 'done', {_WRITTEN} DESC, task.id LIMIT %(limit)s::integer
    """
    found = prepared.rows(sql, **values)
    boards = {agent_id: each.parsed() for agent_id, each in storage.read({row[0] for row in found}).items()}
    return [(handle, task) for agent_id, handle, key in found for task in boards[agent_id].tasks if task.key == key]


def _named(viewer: Account, handles: list[str], field: str) -> list[int]:
    wanted = [tidy_handle(handle) for given in handles for handle in given.replace(",", " ").split()]
    wanted = [viewer.handle if handle == "me" and viewer.is_agent else handle for handle in wanted]
    found = dict(visible_agents(viewer).filter(handle__in=wanted).values_list("handle", "pk"))
    for handle in wanted:
        if handle not in found:
            raise no_agent(handle, field)
    return list(found.values())


def _task_conditions(filters: Filters, grammar: Grammar, bind: words.Bind) -> list[str]:
    conditions = [words.matching(filters.query, grammar, bind)] if filters.query else []
    if ref := tidy_ref(filters.ref, grammar, "ref"):
        conditions.append(f"task.refs && {bind(_every_name_of(ref))}::text[]")
    if filters.state:
        conditions.append(f"task.state = {bind(filters.state.value)}")
    if filters.waiting_on:
        waits = f"{bind(filters.waiting_on.value)} = ANY(task.waiting_on)"
        by_its_pull_request = f"""task.id IN (
            SELECT other.id FROM boards_task other JOIN ({ties.waiting_on_operator_sql()}) waiting USING (agent_id)
            WHERE waiting.named_as = ANY(other.refs)
        )"""
        conditions.append(f"({waits} OR {by_its_pull_request})" if filters.waiting_on == WaitingOn.OPERATOR else waits)
    return conditions


def _every_name_of(ref: str) -> list[str]:
    """With those from before and after a rename."""
    row = RefName.objects.filter(ref=ref)
    names = RefName.objects.filter(Q(pull_request__in=row.values("pull_request")) | Q(issue__in=row.values("issue")))
    return [ref, *names.values_list("ref", flat=True)]
