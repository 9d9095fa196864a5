"""How long agents' work waited in a period: the waits in history, and those that have not ended."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from django.db.models import OuterRef, Q, Subquery

from asks import selectors as asks
from asks.models import OPEN as OPEN_ASK
from boards import storage
from boards.history import selectors as history
from boards.history.changes import PARTIES
from boards.history.pull_requests import WAITED_ON
from boards.history.schemas import PULL_REQUEST_KINDS, WaitedOn
from boards.models import Board, HistoryEntry, IndexedTask, WorkedBranch
from boards.refs.queries import agents_by_row
from boards.report import queries
from boards.report.days import Days
from boards.schemas import HaltKind
from compass.accounts.models import IN_USE, Account
from compass.core.prepared import Ids
from forge import grants
from forge.gates import Gate
from forge.models import PullRequest
from forge.models.rows import OPEN


class _OpenWait(NamedTuple):
    agent_id: int
    party: WaitedOn
    since: datetime


def seconds_waited(
    viewer: Account, agent_ids: Collection[int], days: Days
) -> Iterator[tuple[int, WaitedOn, list[float]]]:
    """Yields each agent id and party that has waits in the period, with their seconds on each day."""
    starts, until = list(map(queries.microseconds, days.starts)), queries.microseconds(days.until)
    still_open = defaultdict(list)
    for agent_id, party, since in _open_waits(viewer, agent_ids):
        still_open[agent_id, party].append((queries.microseconds(since), until))
    entries = history.readable(viewer, queries.THE_AGENT, homes=agent_ids).filter(
        waited_on=queries.THE_PARTY, is_copy=False, at__gt=days.since, waited_since__lt=days.until
    )
    for agent_id, party, ended in queries.ended_waits(agent_ids, entries):
        if any(covered := _covered(chain(still_open[agent_id, party], ended), starts, until)):
            yield agent_id, party, [length / 1e6 for length in covered]


def _covered(waits: Iterable[tuple[int, int]], starts: Sequence[int], until: int) -> list[int]:
    """Returns how much of each day, given by its start, lies within any of the waits.

    They come in falling order of their ends, so each adds only what lies before the earliest start so far.
    """
    covered, place, reached = [0] * len(starts), len(starts) - 1, until
    for start, end in waits:
        if start >= reached or start >= end:
            continue
        if end > reached:  # This runs for every wait, and `min` would double the loop's time.
            end = reached
        reached = start
        while start < starts[place]:
            if end > starts[place]:
                covered[place] += end - starts[place]
                end = starts[place]
            if place == 0:
                return covered
            place -= 1
        covered[place] += end - start
    return covered


def _open_waits(viewer: Account, agent_ids: Collection[int]) -> Iterator[_OpenWait]:
    """What a retired or dormant agent left waiting is no longer held up by anyone, and would count for ever."""
    in_use = set(Account.objects.filter(IN_USE, pk__in=Ids(agent_ids)).values_list("pk", flat=True))
    yield from _on_boards(in_use)
    open_asks = asks.readable(viewer).filter(OPEN_ASK, agent__in=Ids(in_use))
    for agent_id, to, since in open_asks.values_list("agent", "to", "message__posted_at"):
        yield _OpenWait(agent_id, WaitedOn.AGENTS if to else WaitedOn.PEOPLE, since)
    yield from (wait for wait in _at_gates(viewer) if wait.agent_id in in_use)


def _on_boards(agent_ids: Collection[int]) -> Iterator[_OpenWait]:
    waiting = IndexedTask.objects.filter(agent__in=Ids(agent_ids)).exclude(waiting_on=[]).values("agent")
    boards = Board.objects.filter(Q(agent__in=waiting) | Q(halt__kind=HaltKind.AWAITING_USER), agent__in=Ids(agent_ids))
    for agent_id, stored in storage.read(list(boards.values_list("pk", flat=True))).items():
        board = stored.parsed()
        waits = (wait for task in board.tasks for wait in task.waits if not wait.cleared_at)
        yield from (_OpenWait(agent_id, PARTIES[wait.on], wait.since) for wait in waits)
        if (halt := board.halt) and halt.kind == HaltKind.AWAITING_USER and not halt.cleared_at:
            yield _OpenWait(agent_id, WaitedOn.PEOPLE, halt.since)


def _at_gates(viewer: Account) -> Iterator[_OpenWait]:
    """Each pull request's wait goes to the agent that would get the entry which ends it."""
    waiting = Q(gate__in=WAITED_ON) | Q(gate=Gate.CHANGES_REQUESTED, pushed_since_changes_requested=True)
    entries = HistoryEntry.objects.filter(ref=OuterRef("ref"), kind__in=PULL_REQUEST_KINDS, is_copy=False)
    found = grants.readable(viewer, PullRequest.objects.filter(OPEN, waiting)).annotate(
        last_agent=Subquery(entries.exclude(ref="").order_by("-at").values("agent")[:1])
    )
    rows = list(found.values_list("pk", "ref", "gate", "gate_since", "owner", "last_agent", "head_repo", "head_branch"))
    on_boards = agents_by_row(PullRequest, [pk for pk, *_, owner, last, _, _ in rows if not (owner or last)])
    workers = _workers({agent_id for agent_ids in on_boards.values() for agent_id in agent_ids})
    for pk, ref, gate, since, owner, last_agent, repo, branch in rows:
        others = (each for each in (*workers[repo, branch], *workers[ref]) if each in on_boards.get(pk, ()))
        if agent_id := owner or last_agent or next(others, None):
            yield _OpenWait(agent_id, WAITED_ON.get(Gate(gate), WaitedOn.PEOPLE), since)


def _workers(agent_ids: Collection[int]) -> defaultdict[str | tuple[str, str], list[int]]:
    """Returns which of these agents have worked on each repository and branch, and have a task for each ref."""
    workers = defaultdict[str | tuple[str, str], list[int]](list)
    branches = WorkedBranch.objects.filter(agent__in=agent_ids).order_by("pk")
    for agent_id, repo, branch in branches.values_list("agent", "repo", "branch"):
        workers[repo, branch].append(agent_id)
    for agent_id, refs in IndexedTask.objects.filter(agent__in=agent_ids).order_by("pk").values_list("agent", "refs"):
        for ref in refs:
            workers[ref].append(agent_id)
    return workers
