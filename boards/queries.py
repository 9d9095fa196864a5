"""The hand-written SQL of boards: the read, the write, and which pull requests and issues belong on which board.

Every patch and every read of a board runs these statements. All else in this app uses the ORM. The times compared below
are the CPU time of Python and PostgreSQL together, in a loop, with 200 agents of 10 tasks each.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Any, ParamSpec

from django.conf import settings
from django.db.models import Func, QuerySet
from django.db.models.expressions import RawSQL
from psycopg.sql import SQL, Composable, Identifier, Literal, Placeholder

from boards.board_refs import BoardRef, Link, LinkedPullRequest
from boards.models import Board, HistoryEntry, IndexedTask, NamedRef, RemovedTask, WorkedBranch
from compass.accounts.models import IN_USE, Account
from compass.core import prepared
from forge.gates import WAITING_ON_OPERATOR, Gate
from forge.models import Issue, PullRequest, RefName, Repository, Row
from forge.observations import ForgeState
from forge.queries import may_read

P = ParamSpec("P")

_TABLES = {
    "accounts": Account,
    "boards": Board,
    "history": HistoryEntry,
    "indexed_tasks": IndexedTask,
    "issues": Issue,
    "named_refs": NamedRef,
    "pull_requests": PullRequest,
    "ref_names": RefName,
    "removed_tasks": RemovedTask,
    "repositories": Repository,
    "worked_branches": WorkedBranch,
}


def _sql(template: str, **fragments: Composable) -> Composable:
    """Fills in `fragments`, and the name of any table in `_TABLES`."""
    tables = {name: Identifier(model._meta.db_table) for name, model in _TABLES.items()}
    return SQL(template).format(**tables, **fragments)


_READ = _sql("""
    SELECT agent_id, version, focus, halt::text, tasks, written_turn, written_at, task_keys, task_refs, named_refs
    FROM {boards} WHERE agent_id = ANY(%(agents)s::bigint[])
""").as_string()

_SAVED_COLUMNS = [
    *("version", "focus", "halt", "tasks", "written_turn", "written_at"),
    *("task_keys", "task_refs", "named_refs", "summary"),
]
_SAVE = """
    WITH change AS (
        SELECT * FROM json_to_record(%(change)s::json) AS change(
            version bigint, focus text, halt text, written_turn integer, written_at timestamptz,
            task_keys text[], task_refs text[], named_refs text[], summary text,
            changed json, removed text[], named text[], forgotten text[],
            at timestamptz, entries json, dropped text[]
        )
    ), removed AS (
        DELETE FROM {indexed_tasks} WHERE agent_id = %(agent)s AND key = ANY((SELECT removed FROM change)::text[])
    ), changed AS (
        INSERT INTO {indexed_tasks} AS old
            (agent_id, key, title, note, state, refs, wait_refs, waiting_on, words, uid, started_at)
        SELECT %(agent)s::bigint, * FROM json_to_recordset((SELECT changed FROM change)) AS task(
            key text, title text, note text, state text, refs text[], wait_refs text[], waiting_on text[], words text,
            uid uuid, started_at timestamptz
        )
        ON CONFLICT (agent_id, key) DO UPDATE SET (title, note, state, refs, wait_refs, waiting_on, words) = (
            excluded.title, excluded.note, excluded.state, excluded.refs, excluded.wait_refs, excluded.waiting_on,
            excluded.words
        ), uid = coalesce(excluded.uid, old.uid),
        started_at = coalesce(CASE WHEN excluded.uid IS NULL THEN old.started_at END, excluded.started_at)
    ), forgotten AS (
        DELETE FROM {named_refs} WHERE agent_id = %(agent)s AND ref = ANY((SELECT forgotten FROM change)::text[])
    ), named AS (
        INSERT INTO {named_refs} (agent_id, ref) SELECT %(agent)s::bigint, unnest(named) FROM change
    ){recorded}{dropped}
    INSERT INTO {boards} (agent_id, {columns})
    SELECT %(agent)s::bigint, version, focus, halt::jsonb, %(tasks)s::text, written_turn, written_at,
        task_keys, task_refs, named_refs, summary
    FROM change
    ON CONFLICT (agent_id) DO UPDATE SET ({columns}) = ({new_values})
"""
# These two see `IndexedTask` as it was before the statement.
_RECORDED = """, recorded AS (
    INSERT INTO {history} (
        agent_id, at, kind, title, ref, state, detail, other_id, waited_on, waited_since,
        task_key, task_ref, task_id, task_started_at
    )
    SELECT %(agent)s::bigint, (SELECT at FROM change), kind, entry.title, ref, entry.state, coalesce(detail, ''),
        other_id, waited_on, waited_since, coalesce(task_key, ''), coalesce(task_ref, ''),
        coalesce(task_id, old.uid), coalesce(old.started_at, task_started_at)
    FROM json_to_recordset((SELECT entries FROM change)) AS entry(
        kind text, title text, ref text, state text, detail text, other_id bigint, waited_on text,
        waited_since timestamptz, task_key text, task_ref text, task_id uuid, task_started_at timestamptz
    ) LEFT JOIN LATERAL (
        SELECT uid, started_at FROM {indexed_tasks}
        WHERE task_id IS NULL AND agent_id = %(agent)s AND key = task_key OFFSET 0
    ) old ON true
)"""
_DROPPED = """, dropped AS (
    INSERT INTO {removed_tasks} (agent_id, uid, removed_at, title, note, state, refs, wait_refs, words, stems)
    SELECT agent_id, uid, (SELECT at FROM change), title, note, state, refs, wait_refs, words, stems
    FROM {indexed_tasks} WHERE agent_id = %(agent)s AND key = ANY((SELECT dropped FROM change)::text[])
)"""


@cache
def _save(records: bool, drops: bool) -> str:
    """Each part costs its setting up even when it has no rows, so a patch that makes no history goes without."""
    return _sql(
        _SAVE,
        columns=SQL(", ").join(map(Identifier, _SAVED_COLUMNS)),
        new_values=SQL(", ").join(Identifier("excluded", column) for column in _SAVED_COLUMNS),
        recorded=_sql(_RECORDED if records else ""),
        dropped=_sql(_DROPPED if drops else ""),
    ).as_string()


def read_boards(agent_ids: Collection[int]) -> list[Any]:
    """Returns a row for each board: the agent's id, then the fields of `StoredBoard`.

    Through the ORM it takes over twice the time.
    """
    return prepared.rows(_READ, agents=list(agent_ids))


def save_board(agent_id: int, tasks: str, change: str, *, records: bool = False, drops: bool = False) -> None:
    """Writes a board with its `IndexedTask` and `NamedRef` rows. `change` is the JSON that `storage.save` builds.

    With `records` it adds the history entries, and with `drops` a `RemovedTask` for each task that was removed.
    The ORM needs up to five statements for it, and takes seven times as long for a patch of one task.
    """
    prepared.rows(_save(records, drops), agent=agent_id, tasks=tasks, change=change)


# The rule in boards/board_refs.py is written here in both directions: from agents to their rows, and from rows to
# their agents. It needs LATERAL joins, which the ORM lacks. `OFFSET 0` keeps PostgreSQL to the written direction and to
# the indexes, so that the cost depends neither on the size of the other side nor on table statistics.

_IS_OPEN = _sql("forge_state = {open}", open=Literal(ForgeState.OPEN.value))
_NOT_THE_DEFAULT_BRANCH = _sql("head_branch <> (SELECT default_branch FROM {repositories} WHERE id = repository_id)")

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
    FROM unnest(%(agents)s::bigint[]) wanted,
    LATERAL (SELECT id, owner_id, is_admin FROM {accounts} WHERE id = wanted OFFSET 0) agent,
    LATERAL (
        SELECT named.ref AS named_as, name.pull_request_id, name.issue_id FROM {named_refs} named,
            LATERAL (SELECT * FROM {ref_names} WHERE ref = named.ref OFFSET 0) name
        WHERE named.agent_id = agent.id
        UNION ALL
        SELECT NULL, id, NULL FROM {pull_requests} WHERE owner_id = agent.id AND {is_open}
        UNION ALL
        SELECT NULL, NULL, id FROM {issues} WHERE owner_id = agent.id AND {is_open}
        UNION ALL
        SELECT NULL, found.id, NULL FROM {worked_branches} worked, LATERAL (
            SELECT id FROM {pull_requests}
            WHERE (head_repo, head_branch) = (worked.repo, worked.branch) AND {is_open} AND {not_the_default_branch}
            OFFSET 0
        ) found
        WHERE worked.agent_id = agent.id
    ) link,
    LATERAL (
        SELECT {pull_request_columns} FROM {pull_requests} item WHERE id = link.pull_request_id
        UNION ALL
        SELECT {issue_columns} FROM {issues} item WHERE id = link.issue_id OFFSET 0
    ) item
    WHERE {may_read}
"""
_LINKS = """(
    SELECT named.agent_id, named.ref AS named_as FROM {ref_names} name,
        LATERAL (SELECT * FROM {named_refs} WHERE ref = name.ref OFFSET 0) named
    WHERE name.{foreign_key} = item.id
    UNION ALL
    SELECT item.owner_id, NULL WHERE {is_open} AND item.owner_id IS NOT NULL
    {by_branch}
) link"""
_GRANTED_LINKS = """
    LATERAL {links}, LATERAL (SELECT id, owner_id, is_admin FROM {accounts} WHERE id = link.agent_id OFFSET 0) agent
    WHERE {may_read}
"""
_BY_BRANCH = """
    UNION ALL
    SELECT agent_id, NULL FROM {worked_branches}
    WHERE (repo, branch) = (item.head_repo, item.head_branch) AND {is_open} AND {not_the_default_branch}
"""
_LINKED_PULL_REQUESTS = """
    SELECT ref, repo, title, gate, gate_reason, gate_since, observed_at, head_sha,
        CASE WHEN stack_size IS NOT NULL AND head_repo = repo THEN head_branch END, item.owner_id, {shown}, links.*
    FROM {pull_requests} item,
        LATERAL (SELECT array_agg(agent.id) AS agents, array_agg(link.named_as) FROM {granted_links}) links
    WHERE {is_open} AND {condition} AND links.agents IS NOT NULL
"""
_NOT_ALL_PRESENT = """
    coalesce(item.owner_id NOT IN (SELECT unnest(%(present)s::bigint[])), true)
    AND EXISTS (SELECT FROM {links} WHERE agent_id NOT IN (SELECT unnest(%(present)s::bigint[])) OFFSET 0)
"""
_VIEWER = "(SELECT {id}::bigint AS id, {owner_id}::bigint AS owner_id, {is_admin}::boolean AS is_admin) viewer"
_VIEWER_COLUMNS = ("id", "owner_id", "is_admin")


def refs_by_agent(viewer: Account, agent_ids: Collection[int]) -> defaultdict[int, list[BoardRef]]:
    """Returns what the viewer may read of each agent's board. A row appears once for each reason that it is there.

    Unprepared, as the ORM would send it, it takes twice the time.
    """
    by_agent = defaultdict(list)
    for row in prepared.rows(_refs_by_agent(), agents=list(agent_ids), **_values(viewer)):
        by_agent[row[0]].append(BoardRef._make(row))
    return by_agent


def agents_with_open_pull_requests(agent_ids: Collection[int]) -> set[int]:
    return {agent_id for (agent_id,) in prepared.rows(_agents_with_open_pull_requests(), agents=list(agent_ids))}


def pull_requests_at_gates(viewer: Account, gates: Iterable[str]) -> list[LinkedPullRequest]:
    """Returns, for all boards, the open pull requests at these gates or pushed to since changes were requested."""
    return _linked(prepared.rows(_pull_requests_at_gates(tuple(gates)), **_values(viewer)))


def pull_requests_of_the_absent(
    viewer: Account, gates: Iterable[str], present: Collection[int]
) -> list[LinkedPullRequest]:
    """Returns the open ones at these gates that no `present` agent owns, and that are on some other agent's board."""
    return _linked(prepared.rows(_pull_requests_of_the_absent(tuple(gates)), present=list(present), **_values(viewer)))


def _linked(rows: list[Any]) -> list[LinkedPullRequest]:
    return [LinkedPullRequest._make((*row, list(map(Link, agents, names)))) for *row, agents, names in rows]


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
def _refs_by_agent() -> Composable:
    template = "SELECT agent.id, link.named_as, item.* {source} AND (agent.id = %(id)s OR {shown})"
    return _sql(template, source=_from_agents(), shown=_shown_to())


@_composed_once
def _agents_with_open_pull_requests() -> Composable:
    template = "SELECT DISTINCT agent.id {source} AND item.gate IS NOT NULL AND {is_open}"
    return _sql(template, source=_from_agents(), is_open=_IS_OPEN)


@_composed_once
def _pull_requests_at_gates(gates: tuple[str, ...]) -> Composable:
    template = "{at_any} AND ({at_a_gate} OR pushed_since_changes_requested)"
    return _linked_pull_requests(
        _sql(template, at_any=_at_gates([*gates, Gate.CHANGES_REQUESTED]), at_a_gate=_at_gates(gates))
    )


@_composed_once
def _pull_requests_of_the_absent(gates: tuple[str, ...]) -> Composable:
    not_all_present = _sql(_NOT_ALL_PRESENT, links=_links(PullRequest))
    return _linked_pull_requests(SQL(" AND ").join([_at_gates(gates), not_all_present]))


@_composed_once
def _count_waiting_on_operator(*, of_some: bool) -> Composable:
    from_agents = SQL(" AND ").join([_from_agents(), _waits_on_operator()])
    template = "SELECT agent.id, count(DISTINCT item.ref), array_agg(link.named_as) {source} GROUP BY agent.id"
    return _sql(template, source=from_agents if of_some else _from_waiting_rows())


@_composed_once
def _agents_by_row(model: type[Row], was_open: bool) -> Composable:
    source = _from_rows(model, SQL("id = ANY(%(rows)s::bigint[])"), SQL("true") if was_open else _IS_OPEN)
    return _sql("SELECT item.id, array_agg(DISTINCT agent.id) {source} GROUP BY item.id", source=source)


def _from_agents() -> Composable:
    return _sql(
        _FROM_AGENTS,
        is_open=_IS_OPEN,
        not_the_default_branch=_NOT_THE_DEFAULT_BRANCH,
        pull_request_columns=_PULL_REQUEST_COLUMNS,
        issue_columns=_ISSUE_COLUMNS,
        may_read=may_read("agent", "item"),
    )


def _links(model: type[Row], is_open: Composable = _IS_OPEN) -> Composable:
    by_branch = _sql(_BY_BRANCH, is_open=is_open, not_the_default_branch=_NOT_THE_DEFAULT_BRANCH)
    return _sql(
        _LINKS,
        foreign_key=Identifier("pull_request_id" if model is PullRequest else "issue_id"),
        is_open=is_open,
        by_branch=by_branch if model is PullRequest else SQL(""),
    )


def _granted_links(model: type[Row], is_open: Composable = _IS_OPEN) -> Composable:
    return _sql(_GRANTED_LINKS, links=_links(model, is_open), may_read=may_read("agent", "item"))


def _from_rows(model: type[Row], condition: Composable, is_open: Composable = _IS_OPEN) -> Composable:
    template = "FROM (SELECT * FROM {rows} item WHERE {condition} OFFSET 0) item, {links}"
    rows, links = Identifier(model._meta.db_table), _granted_links(model, is_open)
    return _sql(template, rows=rows, condition=condition, links=links)


def _linked_pull_requests(condition: Composable) -> Composable:
    links = _granted_links(PullRequest)
    return _sql(_LINKED_PULL_REQUESTS, shown=_shown_to(), granted_links=links, is_open=_IS_OPEN, condition=condition)


def _from_waiting_rows(viewer: Account | None = None) -> Composable:
    return _from_rows(PullRequest, _waits_on_operator(viewer))


def _waits_on_operator(viewer: Account | None = None) -> Composable:
    return SQL(" AND ").join([_IS_OPEN, _at_gates(WAITING_ON_OPERATOR), _shown_to(viewer)])


def _shown_to(viewer: Account | None = None) -> Composable:
    """The agent's grant puts a row on its board. Whoever looks at the board needs a grant of their own.

    Without a viewer, the statement takes `_values(viewer)` as parameters.
    """
    columns = {name: Literal(getattr(viewer, name)) if viewer else Placeholder(name) for name in _VIEWER_COLUMNS}
    template = "(SELECT {may_read} FROM {viewer})"
    return _sql(template, may_read=may_read("viewer", "item"), viewer=_sql(_VIEWER, **columns))


def _values(viewer: Account) -> dict[str, object]:
    return {name: getattr(viewer, name) for name in _VIEWER_COLUMNS}


def _at_gates(gates: Iterable[str]) -> Composable:
    return SQL("gate IN ({})").format(SQL(", ").join(Literal(str(gate)) for gate in gates))
