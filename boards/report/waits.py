"""How long agents' work waited in a period: the waits in history, and those that have not ended."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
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
from boards.queries import agents_by_row
from boards.report import queries
from boards.report.days import Days
from boards.schemas import HaltKind
from compass.accounts.models import IN_USE, Account
from compass.core.prepared import Ids
from forge import grants
from forge.gates import Gate
from forge.models import PullRequest
from forge.models.rows import OPEN

Seconds = defaultdict[tuple[int, WaitedOn], float]


class _OpenWait(NamedTuple):
    agent_id: int
    party: WaitedOn
    since: datetime


def seconds_waited(viewer: Account, agent_ids: Collection[int], days: Days) -> tuple[Seconds, Seconds]:
    """Returns the seconds by agent id and party, and by the day's place and party."""
    # An open wait runs to the period's end, so the earliest one covers whatever else that agent waited for after it.
    open_since = {(agent_id, party): days.until for agent_id in agent_ids for party in WaitedOn}
    for agent_id, party, since in _open_waits(viewer, agent_ids):
        open_since[agent_id, party] = max(days.since, min(since, open_since[agent_id, party]))
    ended = history.readable(viewer, queries.THE_AGENT, in_bulk=True).filter(
        waited_on=queries.THE_PARTY, waited_on__isnull=False, is_copy=False, at__gt=days.since
    )
    by_agent, by_day = Seconds(float), Seconds(float)

    def share_out(party: WaitedOn, first: int, last: int, count: int, starts: float, ends: float) -> None:
        for place, seconds in days.seconds_of(first, last, count, starts, ends).items():
            by_day[place, party] += seconds

    for agent_id, party, first, last, count, starts, ends in queries.merged_waits(days, ended, open_since):
        if agent_id is None:
            share_out(WaitedOn(party), first, last, count, starts, ends)
        else:
            by_agent[agent_id, WaitedOn(party)] += ends - starts
    for (agent_id, party), since in open_since.items():
        if since < days.until:
            by_agent[agent_id, party] += (days.until - since).total_seconds()
            share_out(party, days.place_of(since), len(days.dates) - 1, 1, since.timestamp(), days.until.timestamp())
    return by_agent, by_day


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
