"""Which pull requests and issues are on which board, in both directions: from agents to rows, and from rows to agents.

The rule needs LATERAL joins, which the ORM lacks. `OFFSET 0` keeps PostgreSQL to the written direction and to the
indexes, so that the cost depends neither on the size of the other side nor on table statistics.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from functools import cache, partial
from typing import Any, ParamSpec

from django.conf import settings
from django.db.models import Func, QuerySet
from django.db.models.expressions import RawSQL
from psycopg.sql import SQL, Composable, Identifier, Literal, Placeholder

from boards.models import Board, IndexedTask, NamedRef, WorkedBranch
from boards.refs.states import BoardRef, Link, LinkedPullRequest
from compass.accounts.models import IN_USE, Account
from compass.core import prepared
from forge.gates import WAITING_ON_OPERATOR, Gate
from forge.models import Issue, PullRequest, RefName, Repository, Row
from forge.observations import ForgeState
from forge.queries import may_read

P = ParamSpec("P")

_sql = partial(
    prepared.compose,
    accounts=Account,
    boards=Board,
    indexed_tasks=IndexedTask,
    issues=Issue,
    named_refs=NamedRef,
    pull_requests=PullRequest,
    ref_names=RefName,
    repositories=Repository,
    worked_branches=WorkedBranch,
    is_open=SQL("forge_state = {}").format(ForgeState.OPEN.value),
)

# `fleet` is the user whose fleet is the viewer's own. Most rows are granted to that user, and so to the viewer and to
# every agent of the fleet at once. Such a row is `held`, which is tested first and spares the two other tests: that it
# is `granted` to the agent, and may be `shown` to the viewer. An admin's right does not count, as agents lack it.
_VIEWER = """
    (SELECT {id}::bigint AS id, {owner_id}::bigint AS owner_id, {is_admin}::boolean AS is_admin) viewer,
    LATERAL (SELECT coalesce(viewer.owner_id, viewer.id) AS id, NULL::bigint AS owner_id, false AS is_admin) fleet
"""
_VIEWER_COLUMNS = ("id", "owner_id", "is_admin")

# The fields of `BoardRef` from `ref` on.
_SHARED_COLUMNS = SQL(
    "ref, service, repo, url, title, forge_state, item.owner_id IS NOT DISTINCT FROM agent.id, observed_at, "
)
_PULL_REQUEST_COLUMNS = _SHARED_COLUMNS + SQL("""
    NULL::text, NULL::text, gate, gate_reason, draft, checks_state, stale_approval,
    merge_queue_state, head_repo, head_branch, stack_position, stack_size, stack_tip_ref
""")
_ISSUE_COLUMNS = _SHARED_COLUMNS + SQL("""
    issue_state, NULLIF(tracker_status, ''), NULL, NULL, false, NULL, false,
    NULL, '', '', NULL, NULL, NULL
""")

_FROM_AGENTS = """
    unnest(%(agents)s::bigint[]) wanted,
    LATERAL (SELECT id, owner_id, is_admin FROM {accounts} WHERE id = wanted OFFSET 0) agent
    LEFT JOIN LATERAL (SELECT named_refs, task_refs FROM {boards} WHERE agent_id = agent.id OFFSET 0) board ON true,
    LATERAL (
        SELECT named_as, pull_request_id, issue_id FROM unnest(named_refs) named_as,
            LATERAL (SELECT * FROM {ref_names} WHERE ref = named_as COLLATE "C" OFFSET 0) name
        UNION ALL
        SELECT NULL, id, NULL FROM {pull_requests} WHERE owner_id = agent.id AND {is_open} AND {pull_request_is}
        UNION ALL
        SELECT NULL, NULL, id FROM {issues} WHERE owner_id = agent.id AND {is_open} AND {issue_is}
        UNION ALL
        SELECT NULL, found.id, NULL FROM {worked_branches} worked, LATERAL (
            SELECT id FROM {pull_requests}
            WHERE (head_repo, head_branch) = (worked.repo, worked.branch) AND {is_open} AND {pull_request_is}
                AND head_branch <> (SELECT default_branch FROM {repositories} WHERE id = repository_id)
            OFFSET 0
        ) found
        WHERE worked.agent_id = agent.id
    ) link,
    LATERAL (
        SELECT {pull_request_columns} FROM {pull_requests} item WHERE id = link.pull_request_id
        UNION ALL
        SELECT {issue_columns} FROM {issues} item WHERE id = link.issue_id OFFSET 0
    ) item
"""
_ANY, _NONE = SQL("true"), SQL("false")
# A row that a task names comes by the first branch above, so the others can skip it.
_ON_NO_TASK = SQL("""(ref = ANY(task_refs COLLATE "C")) IS NOT true""")

_LINKS = """LATERAL (
    SELECT named.agent_id, named.ref AS named_as FROM {ref_names} name,
        LATERAL (SELECT * FROM {named_refs} WHERE ref = name.ref OFFSET 0) named
    WHERE name.{foreign_key} = item.id
    UNION ALL
    SELECT item.owner_id, NULL WHERE {is_open} AND item.owner_id IS NOT NULL
    {by_branch}
) link"""
# `branch IS NOT NULL` is always true. It ties the lookup of the repository to a branch that has been found.
_BY_BRANCH = """
    UNION ALL
    SELECT agent_id, NULL FROM {worked_branches}
    WHERE (repo, branch) = (item.head_repo, item.head_branch) AND {is_open}
        AND branch <> (SELECT default_branch FROM {repositories} WHERE id = repository_id AND branch IS NOT NULL)
"""
_AGENT_OF_LINK = _sql("LATERAL (SELECT id, owner_id, is_admin FROM {accounts} WHERE id = link.agent_id OFFSET 0) agent")
_ROWS_FOR_A_VIEWER = "LATERAL (SELECT *, {held} AS held FROM {pull_requests} item WHERE {condition} OFFSET 0) item"

_LINKED_PULL_REQUESTS = """
    SELECT ref, repo, title, gate, gate_reason, gate_since, observed_at, head_sha,
        CASE WHEN stack_size IS NOT NULL AND head_repo = repo THEN head_branch END, item.owner_id, held OR {shown},
        CASE WHEN ({owner_will_do}) IS NOT true
            THEN ARRAY(SELECT ARRAY[agent.id::text, named_as] FROM {links}, {agent} WHERE {granted})
        END
    FROM {viewer}, {rows}
"""
_OWNED_IN_THE_FLEET = """
    held AND (SELECT owner_id FROM {accounts} WHERE id = item.owner_id AND coalesce(dormant_since, retired_at) IS NULL)
        = fleet.id
"""
_IN_THE_PERIOD = SQL("gate_since BETWEEN %(since)s AND %(until)s")
_NAMED = _sql("id = ANY(ARRAY(SELECT pull_request_id FROM {ref_names} WHERE ref = ANY(%(refs)s::text[])))")
_NOT_ALL_PRESENT = """
    coalesce(item.owner_id NOT IN (SELECT unnest(%(present)s::bigint[])), true)
    AND EXISTS (SELECT FROM {links} WHERE agent_id NOT IN (SELECT unnest(%(present)s::bigint[])) OFFSET 0)
"""


def refs_by_agent(
    viewer: Account, agent_ids: Collection[int], *, every_reason: bool = True
) -> defaultdict[int, list[BoardRef]]:
    """Returns what the viewer may read of each agent's board. A row appears once for each reason that it is there.

    Without `every_reason`, a ref that a task names gives only the row that it leads to, and gives it once.
    Unprepared, this takes twice the time.
    """
    by_agent = defaultdict(list)
    for row in prepared.rows(_refs_by_agent(every_reason), agents=list(agent_ids), **_values(viewer)):
        by_agent[row[0]].append(BoardRef._make(row))
    return by_agent


def agents_with_open_pull_requests(agent_ids: Collection[int]) -> set[int]:
    return {agent_id for (agent_id,) in prepared.rows(_agents_with_open_pull_requests(), agents=list(agent_ids))}


def pull_requests_at_gates(
    viewer: Account, gates: Iterable[str], since: datetime, until: datetime, *, owner_will_do: bool
) -> list[LinkedPullRequest]:
    """Returns the open ones that came to these gates in that time, or have been pushed to after a request for changes.

    With `owner_will_do`, one that an agent in use of the viewer's fleet owns may have only that link. Finding the other
    links is most of the cost.
    """
    statement = _pull_requests_at_gates(tuple(gates), owner_will_do)
    return _linked(prepared.rows(statement, since=since, until=until, **_values(viewer)))


def named_pull_requests_at_gates(viewer: Account, gates: Iterable[str], refs: Iterable[str]) -> list[LinkedPullRequest]:
    """Like `pull_requests_at_gates`, for those that the refs lead to, and with all of their links."""
    return _linked(prepared.rows(_named_pull_requests_at_gates(tuple(gates)), refs=list(refs), **_values(viewer)))


def pull_requests_of_the_absent(
    viewer: Account, gates: Iterable[str], since: datetime, until: datetime, present: Collection[int]
) -> list[LinkedPullRequest]:
    """Returns the open ones that came to these gates in that time, and are on the board of an agent not `present`.

    Those that a present agent owns are left out.
    """
    statement = _pull_requests_of_the_absent(tuple(gates))
    return _linked(prepared.rows(statement, since=since, until=until, present=list(present), **_values(viewer)))


def _linked(rows: list[Any]) -> list[LinkedPullRequest]:
    """A row's links are None where its owner will do, and empty if it is on no board."""
    at = LinkedPullRequest._fields.index("owner_id")
    return [
        LinkedPullRequest._make((*row, [Link(int(pk), name) for pk, name in links or [(row[at], None)]]))
        for *row, links in rows
        if links != []
    ]


def pull_requests_waiting_on_operator(
    viewer: Account, agent_ids: Collection[int]
) -> dict[int, tuple[int, list[str | None]]]:
    """Returns, by agent id, how many of its pull requests wait on the operator, and their `BoardRef.named_as`.

    Going from an agent to its pull requests costs five times as much as the other way, which covers every agent.
    """
    ((in_use,),) = _count_in_use()
    statement = _count_waiting_on_operator(of_some=5 * len(agent_ids) < in_use)
    rows = prepared.rows(statement, agents=list(agent_ids), **_values(viewer))
    return {agent_id: (count, refs) for agent_id, count, refs in rows}


@prepared.Query
def _count_in_use() -> QuerySet[Account, Any]:
    return Account.objects.filter(IN_USE).values_list(Func("owner", function="count"))


def agents_with_a_waiting_pull_request(viewer: Account) -> RawSQL:
    """For a `pk__in` filter on `Account`: the agents with a pull request that waits on the operator."""
    return RawSQL(_sql("SELECT agent.id {waiting}", waiting=_from_waiting_rows(viewer)).as_string(), [])


def tasks_with_a_waiting_pull_request(viewer: Account) -> RawSQL:
    """For a `pk__in` filter on `IndexedTask`: the tasks that name a pull request that waits on the operator."""
    template = """
        SELECT task.id FROM {indexed_tasks} task
        JOIN (SELECT link.agent_id, link.named_as {waiting}) waiting USING (agent_id)
        WHERE waiting.named_as = ANY(task.refs)
    """
    return RawSQL(_sql(template, waiting=_from_waiting_rows(viewer)).as_string(), [])


def agents_by_row(model: type[Row], row_ids: Collection[int], *, was_open: bool = False) -> dict[int, list[int]]:
    """Returns, by row id, the agents that have the pull request or issue on their board.

    With `was_open`, a closed row counts as open, which adds the agents whose boards it left by closing.
    """
    return dict(prepared.rows(_agents_by_row(model, was_open), rows=list(row_ids)))


def _composed_once(compose: Callable[P, Composable]) -> Callable[P, str]:
    """Caches a statement's text, for each value of the one setting that changes the grant rule."""

    @cache
    def text(grants_are_ignored: bool, *arguments: P.args, **named: P.kwargs) -> str:
        return compose(*arguments, **named).as_string()

    return lambda *arguments, **named: text(settings.FORGE_DISABLE_SCOPE_ENFORCEMENT, *arguments, **named)


@_composed_once
def _refs_by_agent(every_reason: bool) -> Composable:
    wanted = _ANY if every_reason else _ON_NO_TASK
    return _sql("SELECT agent.id, link.named_as, item.* {source}", source=_for_a_viewer(_from_agents(wanted, wanted)))


@_composed_once
def _agents_with_open_pull_requests() -> Composable:
    template = "SELECT DISTINCT agent.id FROM {source} WHERE {granted} AND item.gate IS NOT NULL AND {is_open}"
    return _sql(template, source=_from_agents(_ANY, _NONE), granted=may_read("agent", "item"))


@_composed_once
def _pull_requests_at_gates(gates: tuple[str, ...], owner_will_do: bool) -> Composable:
    condition = SQL(" AND ").join([_at_gates_or_pushed_to(gates), _IN_THE_PERIOD])
    return _linked_pull_requests(condition, owner_will_do=owner_will_do)


@_composed_once
def _named_pull_requests_at_gates(gates: tuple[str, ...]) -> Composable:
    return _linked_pull_requests(SQL(" AND ").join([_at_gates_or_pushed_to(gates), _NAMED]))


@_composed_once
def _pull_requests_of_the_absent(gates: tuple[str, ...]) -> Composable:
    not_all_present = _sql(_NOT_ALL_PRESENT, links=_links(PullRequest))
    return _linked_pull_requests(SQL(" AND ").join([_at_gates(gates), _IN_THE_PERIOD, not_all_present]))


@_composed_once
def _count_waiting_on_operator(*, of_some: bool) -> Composable:
    waiting = _at_gates(WAITING_ON_OPERATOR)
    from_agents = SQL(" AND ").join([_for_a_viewer(_from_agents(waiting, _NONE)), waiting])
    template = "SELECT agent.id, count(DISTINCT item.ref), array_agg(link.named_as) {source} GROUP BY agent.id"
    return _sql(template, source=from_agents if of_some else _from_waiting_rows())


@_composed_once
def _agents_by_row(model: type[Row], was_open: bool) -> Composable:
    template = """
        SELECT item.id, array_agg(DISTINCT agent.id)
        FROM (SELECT * FROM {rows} WHERE id = ANY(%(rows)s::bigint[]) OFFSET 0) item, {links}, {agent}
        WHERE {granted} GROUP BY item.id
    """
    links = _links(model, **({"is_open": _ANY} if was_open else {}))
    return _sql(template, rows=model, links=links, agent=_AGENT_OF_LINK, granted=may_read("agent", "item"))


def _from_agents(pull_request_is: Composable, issue_is: Composable) -> Composable:
    """The two conditions narrow the rows that an agent owns or works on. Those that its board names all come."""
    columns = {"pull_request_columns": _PULL_REQUEST_COLUMNS, "issue_columns": _ISSUE_COLUMNS}
    return _sql(_FROM_AGENTS, pull_request_is=pull_request_is, issue_is=issue_is, **columns)


def _for_a_viewer(from_agents: Composable) -> Composable:
    """The agent's grant puts a row on its board. Whoever looks at the board needs a grant of their own."""
    template = """
        FROM {viewer}, {source}
        WHERE CASE WHEN agent.owner_id = fleet.id AND {held} THEN true ELSE {granted} AND {shown} END
    """
    return _sql(template, viewer=_viewer(), source=from_agents, **_grants())


def _from_waiting_rows(viewer: Account | None = None) -> Composable:
    template = "FROM {viewer}, {rows}, {links}, {agent} WHERE (held OR {shown}) AND {granted}"
    return _sql(template, **_from_rows(_at_gates(WAITING_ON_OPERATOR), viewer))


def _linked_pull_requests(condition: Composable, *, owner_will_do: bool = False) -> Composable:
    settled = _sql(_OWNED_IN_THE_FLEET) if owner_will_do else _NONE
    return _sql(_LINKED_PULL_REQUESTS, owner_will_do=settled, **_from_rows(condition))


def _from_rows(condition: Composable, viewer: Account | None = None) -> dict[str, Composable]:
    """The parts of a statement that goes, for a viewer, from some pull requests to their agents."""
    grants = _grants()
    return {
        "viewer": _viewer(viewer),
        "rows": _sql(_ROWS_FOR_A_VIEWER, held=grants["held"], condition=condition),
        "links": _links(PullRequest),
        "agent": _AGENT_OF_LINK,
        "shown": grants["shown"],
        "granted": SQL("(held AND agent.owner_id = fleet.id OR {})").format(grants["granted"]),
    }


def _links(model: type[Row], **parts: Composable) -> Composable:
    by_branch = _sql(_BY_BRANCH if model is PullRequest else "", **parts)
    foreign_key = Identifier("pull_request_id" if model is PullRequest else "issue_id")
    return _sql(_LINKS, foreign_key=foreign_key, by_branch=by_branch, **parts)


def _grants() -> dict[str, Composable]:
    holders = {"held": "fleet", "granted": "agent", "shown": "viewer"}
    return {name: may_read(holder, "item") for name, holder in holders.items()}


def _viewer(viewer: Account | None = None) -> Composable:
    """Without a viewer, the statement takes `_values(viewer)` as parameters."""
    columns = {name: Literal(getattr(viewer, name)) if viewer else Placeholder(name) for name in _VIEWER_COLUMNS}
    return _sql(_VIEWER, **columns)


def _values(viewer: Account) -> dict[str, object]:
    return {name: getattr(viewer, name) for name in _VIEWER_COLUMNS}


def _at_gates(gates: Iterable[str]) -> Composable:
    return _sql("{is_open} AND gate IN ({gates})", gates=SQL(", ").join(Literal(str(gate)) for gate in gates))


def _at_gates_or_pushed_to(gates: tuple[str, ...]) -> Composable:
    template = "{at_any} AND (gate <> {changes} OR pushed_since_changes_requested)"
    changes = Gate.CHANGES_REQUESTED.value
    return _sql(template, at_any=_at_gates([*gates, changes]), changes=Literal(changes))
