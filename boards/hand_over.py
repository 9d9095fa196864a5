"""Moves an agent's work to another agent of the same owner. It is the only write to a board by anyone else."""

from collections.abc import Collection, Sequence

from asks import succession
from asks.models import Ask
from boards import amendments, clearing, hand_over_text, moving, stops, storage, waits
from boards.history.changes import Circumstances, Origin
from boards.inputs import HandOver
from boards.models import IndexedTask, WorkedBranch
from boards.overlaps import files
from boards.refs import queries
from boards.refs.states import BoardRef
from boards.schemas import HandedOver, MovedTask, Task, TaskState, WaitingOn, WrittenBoard
from compass.accounts import services as accounts
from compass.accounts import status
from compass.accounts.models import IN_USE, Account
from compass.accounts.presence import Presence
from compass.accounts.schemas import AgentChange
from compass.accounts.selectors import access_agent, seen_one_by_one
from compass.comms import notices
from compass.comms.models import NoticeKind
from compass.core.errors import FailedPrecondition, InvalidArgument, PermissionDenied
from forge.grants import GrantScope
from forge.models import Level, PullRequest, Row
from forge.selectors import rows_by_ref
from forge.services import owners
from forge.services.changes import lock_rows


def hand_over(actor: Account, handle: str, order: HandOver) -> HandedOver:
    """Hands over the work of the agent `handle`. Without named tasks that is all of it, and a repeat moves nothing.

    The caller must hold no agent's lock, not even by having recorded the actor's presence: the locks are taken here.
    """
    agent, successor, waiters = _lock_everyone(actor, handle, order.to)
    _require_reachable(successor)
    whole = order.tasks is None

    board, theirs = storage.load(agent.pk), storage.load(successor.pk)
    tasks = moving.chosen(board, order.tasks)
    given = moving.received(theirs, tasks, successor.handle)
    had, known_already = _refs_on_board(agent), _refs_on_board(successor)
    named = moving.refs_of(tasks)
    refs = named | {row.ref for row in rows_by_ref(named).values()}
    if whole:
        refs |= {row.ref for row in had if row.named_as is None}

    rows = owners.hand_over(agent, successor, refs, and_all_open=whole)
    _move_branches(agent, successor, [row for row in had if row.ref in refs])
    asks = succession.hand_over(agent, successor, None if whole else refs)

    left, waited_for = moving.without(board, tasks), None if whole else refs
    arrival = Circumstances(received_from=agent.pk, received=_origins(agent, tasks, given))
    amendments.save(agent, left, Circumstances(given_to=successor.pk))
    theirs = moving.redirected(theirs, agent.handle, None, waited_for)
    amendments.save(successor, moving.with_tasks(theirs, given), arrival)
    for waiter in waiters:
        amendments.save(waiter, moving.redirected(storage.load(waiter.pk), agent.handle, successor.handle, waited_for))
    _forget_what_left(agent, board, left)
    if whole and tasks:
        files.forget(agent)  # Or the successor would overlap with what was left uncommitted.
    if order.retire:
        agent = accounts.change_agent(agent, AgentChange(retired=True))

    has = [row for row in _refs_on_board(successor) if row.ref in refs]
    new_to_it = {row.ref for row in has} - {row.ref for row in known_already}
    if given or rows or asks or new_to_it:
        briefing = hand_over_text.briefing(given, has, asks, None if left.halt else board.halt)
        _tell(actor, agent, successor, tasks, briefing)
    _move_notices(agent, successor, refs, new_to_it)
    return _outcome(actor, agent, successor, list(zip(tasks, given, strict=True)), rows, asks)


def _lock_everyone(actor: Account, handle: str, to: str) -> tuple[Account, Account, list[Account]]:
    """Returns the agent, its successor and those that wait on it."""
    accounts.lock_accounts()
    lock_rows()
    agent, successor = _parties(actor, handle, to)
    waiters = _possible_waiters(agent, successor)
    status.lock_all([agent, successor, *waiters, *([actor] if actor.is_agent else [])])
    if actor.is_agent:
        accounts.lock_caller(actor)
        status.seen(successor if successor == actor else actor)
    return agent, successor, waiters


def _parties(actor: Account, handle: str, to: str) -> tuple[Account, Account]:
    """Reads both afresh, since the actor's own row is from before the lock on the agent tree."""
    agent = Account.objects.get(pk=access_agent(actor, handle, "agent").pk)
    if actor.pk not in (agent.pk, agent.owner_id, agent.parent_id):
        raise PermissionDenied(f"Only @{agent} itself, its parent or its owner can hand over its work.")
    successor = Account.objects.get(pk=access_agent(actor, to, "to").pk)
    if successor == agent:
        raise InvalidArgument(f"to is @{agent} itself. Name the agent that is to take over.", "to")
    if successor.owner_id != agent.owner_id:
        raise InvalidArgument(f"to must be an agent of @{agent.owner}, and @{successor} has another owner.", "to")
    return agent, successor


def _require_reachable(successor: Account) -> None:
    if successor.retired_at:
        raise FailedPrecondition(f"@{successor} is retired. Name another agent, or bring it back first.", "to")
    if successor.dormant_since:
        raise FailedPrecondition(f"@{successor} is dormant. Name another, or start a conversation with it first.", "to")


def _possible_waiters(agent: Account, successor: Account) -> list[Account]:
    """Returns the other agents that wait on this one, except any to which the successor is unknown."""
    others = Account.objects.filter(IN_USE).exclude(pk__in=[agent.pk, successor.pk]).in_bulk()
    waiting = IndexedTask.objects.filter(agent__in=list(others), waiting_on__contains=[WaitingOn.AGENT.value])
    return [
        others[agent_id]
        for agent_id, stored in storage.read(set(waiting.values_list("agent", flat=True))).items()
        if any(moving.waits_on(entry, agent.handle) for task in stored.parsed().tasks for entry in task.waiting)
        if seen_one_by_one(others[agent_id]).filter(pk=successor.pk).exists()
    ]


def _refs_on_board(agent: Account) -> list[BoardRef]:
    return queries.refs_by_agent(agent, [agent.pk])[agent.pk]


def _origins(agent: Account, tasks: Sequence[Task], given: Sequence[Task]) -> dict[str, Origin]:
    """By the keys on the successor's board, so that each task's story goes on there."""
    stored = {key: Origin(uid, start) for key, uid, start in agent.tasks.values_list("key", "uid", "started_at")}
    return {new.key: stored[old.key] for old, new in zip(tasks, given, strict=True)}


def _forget_what_left(agent: Account, before: WrittenBoard, left: WrittenBoard) -> None:
    """Neither a cleared wait nor a stop is news once the work has gone."""
    had, has = ({entry.ref for entry in waits.entries(board)} for board in (before, left))
    clearing.forget(agent, had - has)
    if not any(task.state == TaskState.ACTIVE for task in moving.unfinished(left)):
        stops.clear(agent)


def _move_branches(agent: Account, successor: Account, rows: Sequence[BoardRef]) -> None:
    """A pull request that was not made through Compass is on a board by its branch alone."""
    heads = {(row.head_repo, row.head_branch) for row in rows}
    for worked in WorkedBranch.objects.filter(agent=agent):
        if (worked.repo, worked.branch) in heads:
            # Not as tracked only, or the successor's next change of branch would drop it.
            WorkedBranch.objects.update_or_create(
                {"tracked_only": False}, agent=successor, repo=worked.repo, branch=worked.branch
            )
            worked.delete()


def _move_notices(agent: Account, successor: Account, refs: Collection[str], new_to_it: Collection[str]) -> None:
    """The successor has had its own notices of what was on its board already, and may read nothing else."""
    about = agent.notices.filter(kind__in=[NoticeKind.PULL_REQUEST, NoticeKind.ISSUE], ref__in=refs)
    about.filter(ref__in=new_to_it).update(agent=successor)
    about.exclude(ref__in=[row.ref for row in _refs_on_board(agent)]).delete()


def _tell(actor: Account, agent: Account, successor: Account, tasks: Sequence[Task], briefing: str) -> None:
    sentence = f"@{actor} handed you the work of @{agent}, which is now on your board and yours to finish"
    notices.queue_event(successor, NoticeKind.HAND_OVER, sentence, by=actor, text=briefing)
    sentence = f"@{actor} handed work of yours to @{successor}, so it has left your board"
    titles = "\n".join(task.title for task in tasks)
    notices.queue_event(agent, NoticeKind.HAND_OVER, sentence, by=actor, text=titles)
    status.announce_refresh(agent)
    status.announce_refresh(successor)


def _outcome(
    actor: Account,
    agent: Account,
    successor: Account,
    tasks: Sequence[tuple[Task, Task]],
    rows: Sequence[Row],
    asks: Sequence[Ask],
) -> HandedOver:
    readable = rows_by_ref([row.ref for row in rows], viewer=actor)
    shown = [row for row in rows if row.ref in readable]
    repositories = {(row.service, row.repo) for row in (shown if actor.is_agent else rows)}
    warnings = [
        f"@{successor} has no write grant on {repo}, so it cannot change what it now owns there."
        for service, repo in sorted(repositories)
        if not GrantScope.of(successor).allows(service, repo, Level.WRITE)
    ]
    if (tasks or rows or asks) and successor != actor and successor.presence == Presence.OFFLINE:
        warnings.append(f"@{successor} is offline, and will be told when it next runs.")
    if agent.retired_at and (led := agent.children.filter(IN_USE).count()):
        warnings.append(f"@{agent} led {led} agent{'s' * (led > 1)}. Only @{agent.owner} can appoint another lead.")
    return HandedOver(
        agent=agent.handle,
        to=successor.handle,
        tasks=[MovedTask(key=new.key, old_key=old.key, title=new.title) for old, new in tasks],
        pull_requests=[row.ref for row in shown if isinstance(row, PullRequest)],
        issues=[row.ref for row in shown if not isinstance(row, PullRequest)],
        asks=[ask.pk for ask in asks],
        retired=agent.retired_at is not None,
        warnings=warnings,
    )
