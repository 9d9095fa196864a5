"""Clears waits and halts once what they name has ended, and tells their agents.

It works from stored state and can be run at any time. So it never waits for an agent's lock, which two agents that
finish each other's waits would deadlock on: a busy board is left to the sweep in boards/tasks.py.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from django.db.models import OuterRef
from django.utils import timezone

from boards import amendments, storage, waits
from boards.models import Board, IndexedTask
from boards.schemas import Halt, TaskState, Waiting, WrittenBoard
from compass.accounts.models import IN_USE, Account
from compass.accounts.selectors import visible_agents
from compass.comms import notices
from compass.comms.models import Cause, NoticeKind
from compass.core import prepared
from forge import events
from forge.models import Row
from forge.selectors import rows_by_ref


class Settled(NamedTuple):
    """A board after `waits.settled`, with the entries that changed and the rows that they name."""

    board: WrittenBoard
    turned: list[Waiting | Halt]
    rows: Mapping[str, Row]


def settle(agent: Account, board: WrittenBoard) -> Settled:
    """Works out what has cleared on the agent's board, by what the agent itself may read. It writes nothing."""
    facts, rows = _facts(list(waits.entries(board)), agent)
    after = waits.settled(board, facts, timezone.now())
    return Settled(after, waits.turned(board, after), rows)


def settle_a_patch(agent: Account, before: WrittenBoard, after: WrittenBoard) -> tuple[WrittenBoard, list[str]]:
    """Returns the patched board, and a warning for each entry that it finds cleared, in place of a notice.

    It makes no query unless an entry came or went.
    """
    old, new = (
        {(entry.ref, waits.awaited(entry), entry.since): entry for entry in waits.entries(board)}
        for board in (before, after)
    )
    if dealt_with := {entry.ref for key, entry in old.items() if entry.cleared_at and key not in new}:
        forget(agent, dealt_with)
    if not new.keys() - old.keys():
        return after, []
    after, turned, rows = settle(agent, after)
    cleared = [(entry.ref or "", entry) for entry in turned if entry.cleared_at]
    return after, list({ref: f"{ref}: {_sentence(entry, rows.get(ref))}." for ref, entry in cleared}.values())


def after_a_change_to(refs: Collection[str], agents: Iterable[Account]) -> None:
    """Settles the boards of these agents, because the things that these refs name have ended or begun again."""
    for agent_id, stored in storage.read([agent.pk for agent in agents]).items():
        if any(entry.ref in refs for entry in waits.entries(stored.parsed())):
            _settle_unless_busy(agent_id, refs)


def after_finishing(agent: Account, before: WrittenBoard, after: WrittenBoard) -> None:
    """Clears other agents' waits for a task that is now done, and restores those for one that is taken up again."""
    if refs := (_finished_refs(before) ^ _finished_refs(after)) & after.task_refs():
        waiting = Account.objects.filter(named_refs__ref__in=refs, retired_at=None).exclude(pk=agent.pk)
        if others := list(waiting.distinct()):
            after_a_change_to(refs, others)


def settle_all() -> None:
    """Catches what a busy lock, a race with a patch or a new grant has left."""
    tasks = IndexedTask.objects.filter(agent=OuterRef("pk")).exclude(wait_refs=[])
    waiting = prepared.finds(tasks) | prepared.finds(Board.objects.filter(agent=OuterRef("pk"), halt__has_key="ref"))
    agent_ids = list(Account.objects.filter(waiting, IN_USE).values_list("pk", flat=True))
    boards = {agent_id: stored.parsed() for agent_id, stored in storage.read(agent_ids).items()}
    # One look without regard to grants leaves very few boards to look at one by one.
    facts, _ = _facts([entry for board in boards.values() for entry in waits.entries(board)], None)
    changed = [
        agent_id for agent_id, board in boards.items() if waits.settled(board, facts, timezone.now()) is not board
    ]
    for agent_id in changed:
        _settle_unless_busy(agent_id, ())
    unchecked = Board.objects.filter(agent__in={*boards} - {*changed}, waits_checked=False)
    Board.objects.filter(pk__in=unchecked.select_for_update(skip_locked=True).values("pk")).update(waits_checked=True)


def _facts(entries: Sequence[Waiting | Halt], viewer: Account | None) -> tuple[waits.Facts, Mapping[str, Row]]:
    rows = rows_by_ref({entry.ref for entry in entries if entry.ref}, viewer=viewer) if entries else {}
    finished: dict[tuple[str, str], bool] = {}
    if handles := {handle for entry in entries if (handle := waits.awaited(entry))}:
        agents = visible_agents(viewer).exclude(pk=viewer.pk) if viewer else Account.objects.all()
        theirs = IndexedTask.objects.filter(agent__in=agents.filter(handle__in=handles))
        for handle, refs, state in theirs.values_list("agent__handle", "refs", "state"):
            finished |= {(handle, ref): state == TaskState.DONE and finished.get((handle, ref), True) for ref in refs}
    return waits.Facts({ref: events.ending(row) is not None for ref, row in rows.items()}, finished), rows


def _finished_refs(board: WrittenBoard) -> set[str]:
    done = {ref for task in board.tasks if task.state == TaskState.DONE for ref in task.own_refs}
    return done - {ref for task in board.tasks if task.state != TaskState.DONE for ref in task.own_refs}


def forget(agent: Account, refs: Collection[str | None]) -> None:
    """Withdraws the undelivered notices that its waits for these refs have cleared."""
    notices.withdraw(agent, *map(_key, refs))


def _settle_unless_busy(agent_id: int, just_changed: Collection[str]) -> None:
    agent = Account.objects.filter(pk=agent_id).select_for_update(no_key=True, skip_locked=True).first()
    if agent is None:
        return
    after, turned, rows = settle(agent, storage.load(agent_id))
    from_before_the_upgrade = Board.objects.filter(agent=agent, waits_checked=False).update(waits_checked=True)
    if not turned:
        return
    amendments.save(agent, after)
    for entry in turned:
        assert entry.ref
        if not entry.cleared_at:
            forget(agent, [entry.ref])
        elif entry.ref in just_changed or not from_before_the_upgrade:
            _tell(agent, entry, rows.get(entry.ref))


def _tell(agent: Account, entry: Waiting | Halt, row: Row | None) -> None:
    ender = row.changing_by if row and events.ending(row) else waits.awaited(entry)
    if ender != agent.handle:
        notices.queue_event(
            agent,
            NoticeKind.WAIT_CLEARED,
            _sentence(entry, row),
            by=Cause.AGENT if ender else Cause.FORGE,
            text=entry.reason if isinstance(entry, Halt) else entry.what,
            ref=row.ref if row else entry.ref or "",
            key=_key(entry.ref),
        )


def _sentence(entry: Waiting | Halt, row: Row | None) -> str:
    ending = row and events.ending(row)
    why = f"it is {ending}" if ending else f"@{waits.awaited(entry)} has finished its task"
    return f"your {'halt' if isinstance(entry, Halt) else 'wait'} has cleared, as {why}"


def _key(ref: str | None) -> str:
    return f"cleared {ref}"
