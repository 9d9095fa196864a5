"""Which stored pull requests and issues belong on which board.

A row is tied to an agent that names it, and while it is open to the agent that created it or has worked on its
branch. Every tie needs the agent's read grant.

The rule is written from both ends: from agents to their rows, and from rows to their agents. `OFFSET 0` keeps
PostgreSQL to that direction and to the indexes, so a cost never depends on the other end's size or on statistics.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from compass.core import prepared
from forge.gates import WAITING_ON_OPERATOR, Gate
from forge.grants import may_read_sql
from forge.models import PullRequest, Row

_NOT_THE_DEFAULT_BRANCH = "head_branch <> (SELECT default_branch FROM forge_repository WHERE id = repository_id)"
_OPEN = "forge_state = 'open'"

_ROWS_OF_AGENT = f"""
    SELECT named.ref AS named_as, name.pull_request_id, name.issue_id FROM boards_namedref named,
        LATERAL (SELECT * FROM forge_refname WHERE ref = named.ref OFFSET 0) name
    WHERE named.agent_id = agent.id
    UNION ALL
    SELECT NULL, id, NULL FROM forge_pullrequest WHERE owner_id = agent.id AND {_OPEN}
    UNION ALL
    SELECT NULL, NULL, id FROM forge_issue WHERE owner_id = agent.id AND {_OPEN}
    UNION ALL
    SELECT NULL, found.id, NULL FROM boards_workedbranch worked, LATERAL (
        SELECT id FROM forge_pullrequest
        WHERE (head_repo, head_branch) = (worked.repo, worked.branch) AND {_OPEN} AND {_NOT_THE_DEFAULT_BRANCH} OFFSET 0
    ) found
    WHERE worked.agent_id = agent.id
"""
_AGENTS_OF_ROW = """
    SELECT named.agent_id, named.ref AS named_as FROM forge_refname name,
        LATERAL (SELECT * FROM boards_namedref WHERE ref = name.ref OFFSET 0) named
    WHERE name.{key} = item.id
    UNION ALL
    SELECT item.owner_id, NULL WHERE {is_open}
"""
_AGENTS_OF_BRANCH = f"""
    UNION ALL
    SELECT agent_id, NULL FROM boards_workedbranch
    WHERE (repo, branch) = (item.head_repo, item.head_branch) AND {{is_open}} AND {_NOT_THE_DEFAULT_BRANCH}
"""

_SHARED = "ref, repo, url, title, forge_state, item.owner_id IS NOT DISTINCT FROM agent.id, observed_at"
_OF_A_PULL_REQUEST = """
    NULL::text, NULL::text, gate, gate_reason, gate_since, draft, checks_state, stale_approval,
    merge_queue_state, head_repo, head_branch, base_branch
"""
_OF_AN_ISSUE = "issue_state, NULLIF(tracker_status, ''), NULL, NULL, NULL, false, NULL, false, NULL, '', '', ''"


class Tie(NamedTuple):
    agent_id: int
    named_as: str | None
    """The ref as the board names it, which may be one from before a rename. None where no board text is the cause."""
    ref: str
    repo: str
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
    merge_queue_state: str | None
    head_repo: str
    head_branch: str
    base_branch: str


def of_agents(agent_ids: Collection[int]) -> defaultdict[int, list[Tie]]:
    """A row comes once for each way in which it is tied."""
    ties = defaultdict(list)
    for tie in map(
        Tie._make, prepared.rows(f"SELECT agent.id, tie.named_as, item.* {_from_agents()}", agents=[*agent_ids])
    ):
        ties[tie.agent_id].append(tie)
    return ties


def with_open_pull_requests(agent_ids: Collection[int]) -> set[int]:
    sql = f"SELECT DISTINCT agent.id {_from_agents()} AND item.gate IS NOT NULL AND item.{_OPEN}"
    return {agent_id for (agent_id,) in prepared.rows(sql, agents=[*agent_ids])}


def needing_a_person(gates: Iterable[Gate]) -> list[Tie]:
    """Every agent's ties to pull requests at these gates, or pushed to since changes were requested."""
    pushed = f"gate = '{Gate.CHANGES_REQUESTED}' AND pushed_since_changes_requested"
    rows = _from_rows("pullrequest", f"{_OPEN} AND ({_at(gates)} OR {pushed})")
    return list(map(Tie._make, prepared.rows(f"SELECT agent.id, tie.named_as, {_SHARED}, {_OF_A_PULL_REQUEST} {rows}")))


def waiting_on_operator() -> dict[int, tuple[int, list[str | None]]]:
    """For each agent that has any: how many of its pull requests wait on the operator, and how it names them."""
    sql = f"SELECT agent.id, count(DISTINCT item.id), array_agg(tie.named_as) {_waiting()} GROUP BY agent.id"
    return {agent_id: (count, refs) for agent_id, count, refs in prepared.rows(sql)}


def waiting_on_operator_sql() -> str:
    """A query of each agent's id, and how it names a pull request of its that waits on the operator."""
    return f"SELECT tie.agent_id, tie.named_as {_waiting()}"


def agents_by_row(model: type[Row], row_ids: Collection[int], *, was_open: bool = False) -> dict[int, list[int]]:
    """With `was_open`, also the agents that lost a row by its closing."""
    chosen = "id = ANY(%(rows)s::bigint[])"
    rows = _from_rows("pullrequest" if model is PullRequest else "issue", chosen, "true" if was_open else _OPEN)
    return dict(prepared.rows(f"SELECT item.id, array_agg(DISTINCT agent.id) {rows} GROUP BY item.id", rows=[*row_ids]))


def _from_agents() -> str:
    return f"""
        FROM unnest(%(agents)s::bigint[]) wanted,
        LATERAL (SELECT id, owner_id, is_admin FROM accounts_account WHERE id = wanted OFFSET 0) agent,
        LATERAL ({_ROWS_OF_AGENT}) tie,
        LATERAL (
            SELECT {_SHARED}, {_OF_A_PULL_REQUEST} FROM forge_pullrequest item WHERE id = tie.pull_request_id
            UNION ALL
            SELECT {_SHARED}, {_OF_AN_ISSUE} FROM forge_issue item WHERE id = tie.issue_id OFFSET 0
        ) item
        WHERE {may_read_sql("agent", "item.repo")}
    """


def _from_rows(table: str, condition: str, is_open: str = _OPEN) -> str:
    agents = _AGENTS_OF_ROW + _AGENTS_OF_BRANCH * (table == "pullrequest")
    return f"""
        FROM (SELECT * FROM forge_{table} WHERE {condition} OFFSET 0) item,
        LATERAL ({agents.format(key="issue_id" if table == "issue" else "pull_request_id", is_open=is_open)}) tie,
        LATERAL (SELECT id, owner_id, is_admin FROM accounts_account WHERE id = tie.agent_id OFFSET 0) agent
        WHERE {may_read_sql("agent", "item.repo")}
    """


def _waiting() -> str:
    return _from_rows("pullrequest", f"{_OPEN} AND {_at(WAITING_ON_OPERATOR)}")


def _at(gates: Iterable[Gate]) -> str:
    return f"gate IN ({', '.join(repr(gate.value) for gate in gates)})"
