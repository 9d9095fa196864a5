"""Which stored pull requests and issues belong on which board.

A row is tied to an agent that names it, and while it is open to the agent that created it or has worked on its
branch. Every tie needs the agent's read grant. This is the one statement of that rule.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.db import connection
from django.db.models.expressions import RawSQL

from forge.gates import WAITING_ON_OPERATOR
from forge.grants import may_read_sql
from forge.models import PullRequest, Row

_PULL_REQUEST_TIES = """
    SELECT named.agent_id, named.ref AS named_as, name.pull_request_id AS row_id
    FROM boards_namedref named JOIN forge_refname name USING (ref)
    UNION ALL
    SELECT owner_id, NULL, id FROM forge_pullrequest pr WHERE {is_open}
    UNION ALL
    SELECT worked.agent_id, NULL, pr.id
    FROM boards_workedbranch worked
    JOIN forge_pullrequest pr ON (pr.head_repo, pr.head_branch) = (worked.repo, worked.branch)
    JOIN forge_repository repository ON repository.id = pr.repository_id
    WHERE {is_open} AND pr.head_branch <> repository.default_branch
"""
_ISSUE_TIES = """
    SELECT named.agent_id, named.ref AS named_as, name.issue_id AS row_id
    FROM boards_namedref named JOIN forge_refname name USING (ref)
    UNION ALL
    SELECT owner_id, NULL, id FROM forge_issue pr WHERE {is_open}
"""
_SHARED_COLUMNS = """
    tie.agent_id, tie.named_as, item.ref, item.url, item.title, item.forge_state,
    item.owner_id IS NOT DISTINCT FROM tie.agent_id, item.observed_at
"""
_PULL_REQUEST_COLUMNS = """
    NULL, NULL, gate, gate_reason, gate_since, draft, checks_state, stale_approval,
    pushed_since_changes_requested, merge_queue_state, head_repo, head_branch, base_branch
"""
_WAITING = f"item.gate IN ({', '.join(repr(gate.value) for gate in WAITING_ON_OPERATOR)})"


class Tie(NamedTuple):
    agent_id: int
    named_as: str | None
    """The ref as the board names it, which may be one from before a rename. None where no board text is the cause."""
    ref: str
    url: str
    title: str
    forge_state: str
    owned: bool
    observed_at: datetime
    issue_state: str | None
    tracker_status: str | None
    gate: str | None
    """None for an issue, as is all below."""
    gate_reason: str | None
    gate_since: datetime | None
    draft: bool
    checks_state: str | None
    stale_approval: bool
    pushed_since_changes_requested: bool
    merge_queue_state: str | None
    head_repo: str
    head_branch: str
    base_branch: str


def of_agents(agent_ids: Collection[int]) -> defaultdict[int, list[Tie]]:
    """A row comes once for each way in which it is tied."""
    sql = f"""
        SELECT {_SHARED_COLUMNS}, {_PULL_REQUEST_COLUMNS}
        {_pull_requests()} AND tie.agent_id = ANY(%(agents)s)
        UNION ALL
        SELECT {_SHARED_COLUMNS}, issue_state, NULLIF(tracker_status, ''), NULL, NULL, NULL, false, NULL, false,
            false, NULL, '', '', ''
        {_issues()} AND tie.agent_id = ANY(%(agents)s)
    """
    ties = defaultdict(list)
    with connection.cursor() as cursor:
        cursor.execute(sql, {"agents": list(agent_ids)})
        for tie in map(Tie._make, cursor.fetchall()):
            ties[tie.agent_id].append(tie)
    return ties


def at_gates(agent_ids: Collection[int], gates: Collection[str]) -> list[Tie]:
    sql = f"""
        SELECT {_SHARED_COLUMNS}, {_PULL_REQUEST_COLUMNS}
        {_pull_requests()} AND tie.agent_id = ANY(%s) AND item.gate = ANY(%s)
    """
    with connection.cursor() as cursor:
        cursor.execute(sql, [list(agent_ids), list(map(str, gates))])
        return list(map(Tie._make, cursor.fetchall()))


def agents_by_ref(agent_ids: Collection[int]) -> dict[str, list[int]]:
    """Which of these agents each open or lately closed row is tied to."""
    recent = "tie.agent_id = ANY(%(agents)s) AND (item.closed_at IS NULL OR item.closed_at > now() - interval '1 day')"
    sql = f"""
        SELECT ref, array_agg(DISTINCT agent_id) FROM (
            SELECT item.ref, tie.agent_id {_pull_requests()} AND {recent}
            UNION ALL
            SELECT item.ref, tie.agent_id {_issues()} AND {recent}
        ) tied GROUP BY ref
    """
    with connection.cursor() as cursor:
        cursor.execute(sql, {"agents": list(agent_ids)})
        return dict(cursor.fetchall())


def with_open_pull_requests(agent_ids: Collection[int]) -> set[int]:
    sql = f"SELECT DISTINCT tie.agent_id {_pull_requests()} AND item.forge_state = 'open' AND tie.agent_id = ANY(%s)"
    with connection.cursor() as cursor:
        cursor.execute(sql, [list(agent_ids)])
        return {agent_id for (agent_id,) in cursor.fetchall()}


def waiting_on_operator(agent_ids: Collection[int]) -> dict[int, tuple[int, list[str | None]]]:
    """For each agent that has any: how many of its pull requests wait on the operator, and how it names them."""
    sql = f"""
        SELECT tie.agent_id, count(DISTINCT item.id), array_agg(tie.named_as)
        {_pull_requests()} AND {_WAITING} AND tie.agent_id = ANY(%s) GROUP BY tie.agent_id
    """
    with connection.cursor() as cursor:
        cursor.execute(sql, [list(agent_ids)])
        return {agent_id: (count, refs) for agent_id, count, refs in cursor.fetchall()}


def agents_waiting_on_operator() -> RawSQL:
    return RawSQL(f"SELECT tie.agent_id {_pull_requests()} AND {_WAITING}", [])


def tasks_waiting_on_operator() -> RawSQL:
    sql = f"""
        SELECT task.id FROM boards_task task
        JOIN (SELECT tie.agent_id, tie.named_as {_pull_requests()} AND {_WAITING}) waiting
        ON waiting.agent_id = task.agent_id AND waiting.named_as = ANY(task.refs)
    """
    return RawSQL(sql, [])


def agents_of(row: Row, *, was_open: bool) -> RawSQL:
    """With `was_open`, also the agents that lost the row by its closing."""
    rows = _pull_requests if isinstance(row, PullRequest) else _issues
    return RawSQL(f"SELECT tie.agent_id {rows(even_closed=was_open)} AND item.id = %s", [row.pk])


def _pull_requests(*, even_closed: bool = False) -> str:
    return _granted(_PULL_REQUEST_TIES, "forge_pullrequest", even_closed)


def _issues(*, even_closed: bool = False) -> str:
    return _granted(_ISSUE_TIES, "forge_issue", even_closed)


def _granted(ties: str, table: str, even_closed: bool) -> str:
    """The FROM and WHERE of a query, with the aliases `tie` and `item`."""
    return f"""
        FROM ({ties.format(is_open="true" if even_closed else "pr.forge_state = 'open'")}) tie
        JOIN {table} item ON item.id = tie.row_id
        JOIN accounts_account agent ON agent.id = tie.agent_id
        WHERE {may_read_sql("agent", "item.repo")}
    """
