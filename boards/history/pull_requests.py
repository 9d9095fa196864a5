"""Writes the entries of a pull request: one for each change, and each agent that works on it."""

from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from boards.history.schemas import EntryKind, WaitedOn
from boards.history.services import TASK_COLUMNS, columns_of
from boards.models import HistoryEntry, IndexedTask, WorkedBranch
from boards.refs import queries
from forge.gates import Gate
from forge.grants import GrantScope
from forge.models import PullRequest

WAITED_ON = {
    Gate.CHECKS_PENDING: WaitedOn.CI,
    Gate.QUEUED: WaitedOn.CI,
    Gate.AWAITING_REVIEW: WaitedOn.PEOPLE,
    Gate.AWAITING_ENQUEUE: WaitedOn.PEOPLE,
}
"""At any other gate the move is the agent's own, except for a push that awaits the reviewer who asked for it."""

_ENDINGS = {Gate.MERGED: EntryKind.PULL_REQUEST_MERGED, Gate.CLOSED: EntryKind.PULL_REQUEST_CLOSED}

Columns = dict[str, Any]


def record(pull_request: PullRequest, before: PullRequest | None, **_: object) -> None:
    """Receives `pull_request_observed`."""
    if not (changes := _changes(pull_request, before)):
        return
    about = {"repository_id": pull_request.repository_id, "ref": pull_request.ref, "title": pull_request.title}
    workers = _workers(pull_request)
    HistoryEntry.objects.bulk_create(
        HistoryEntry(agent_id=agent_id, is_copy=place > 0, **about, **change, **task)
        for change in changes
        for place, (agent_id, task) in enumerate(workers.items())
    )


def _changes(row: PullRequest, before: PullRequest | None) -> list[Columns]:
    if before and before.gate == Gate.MERGED and row.gate != Gate.MERGED:
        return []  # Nothing undoes a merge, though the row reads as closed once its repository is gone.
    now, changes = timezone.now(), list[Columns]()
    if is_new := _is_newly_opened(row, before):
        gate = {"state": row.gate, "detail": row.gate_reason} if row.is_open else {}
        changes.append({"at": min(row.created_at, now), "kind": EntryKind.PULL_REQUEST_OPENED, **gate})
    moved = (before.gate, before.gate_since) != (row.gate, row.gate_since) if before else is_new and not row.is_open
    if not moved:
        return changes
    if ending := _ENDINGS.get(Gate(row.gate)):
        change = {"at": _ended_at(row, before, now), "kind": ending}
    else:
        change = {"at": now, "kind": EntryKind.PULL_REQUEST_GATE_CHANGED, "detail": row.gate_reason}
    return [*changes, {**change, "state": row.gate, **_wait_at_the_gate(before)}]


def _is_newly_opened(row: PullRequest, before: PullRequest | None) -> bool:
    """It was made through Compass, or since its repository's last poll. Any other's opening is the past."""
    if before is None:
        return row.owner_id is not None or row.followed_since == row.created_at
    if before.owner_id is not None or row.owner_id is None:
        return False
    # Its webhook came before the forge's reply to the agent that opened it.
    return not HistoryEntry.objects.filter(ref=row.ref, kind=EntryKind.PULL_REQUEST_OPENED).exists()


def _ended_at(row: PullRequest, before: PullRequest | None, now: datetime) -> datetime:
    """Takes the forge's word, since Compass may have been down, but only for a time after it last saw it open."""
    last_open = max(before.observed_at, before.gate_since) if before else row.created_at
    return min(max(row.closed_at or now, last_open), now)


def _wait_at_the_gate(row: PullRequest | None) -> Columns:
    if row is None:
        return {}
    awaits_the_reviewer = row.gate == Gate.CHANGES_REQUESTED and row.pushed_since_changes_requested
    party = WaitedOn.PEOPLE if awaits_the_reviewer else WAITED_ON.get(Gate(row.gate))
    return {"waited_on": party, "waited_since": row.gate_since} if party else {}


def _workers(row: PullRequest) -> dict[int, Columns]:
    """Returns each agent's task for it, by agent id, with the likeliest author first. Waiting for it is not work."""
    names = list(row.names.values_list("ref", flat=True))
    on_boards = queries.agents_by_row(PullRequest, [row.pk], was_open=True).get(row.pk, [])
    # The owner counts even while it lacks the grant that would put this on its board. Each reader needs their own.
    workers: dict[int, Columns] = {row.owner_id: {}} if row.owner_id else {}
    if on_boards:
        branch = WorkedBranch.objects.filter(agent__in=on_boards, repo=row.head_repo, branch=row.head_branch)
        workers |= {agent_id: {} for agent_id in branch.order_by("pk").values_list("agent", flat=True)}
    for task in IndexedTask.objects.filter(agent__in={*on_boards, *workers}, refs__overlap=names).order_by("pk"):
        issue = next((ref for ref in task.refs if ref not in names), "")
        workers[task.agent_id] = workers.get(task.agent_id) or columns_of(task) | {"task_ref": issue}
    if not (workers and all(workers.values())):
        for removed in _finished_and_removed(names):
            is_the_only_one = not any(workers.values()) and GrantScope.of(removed.agent).allows(row.service, row.repo)
            if is_the_only_one or workers.get(removed.agent_id) == {}:
                workers[removed.agent_id] = {column: getattr(removed, column) for column in TASK_COLUMNS}
    for columns in workers.values():
        if columns.get("task_ref", "") in ("", *names):
            columns["task_ref"] = next(iter(row.closes), "")
    return workers


def _finished_and_removed(names: list[str]) -> QuerySet[HistoryEntry]:
    """An agent often removes a task as soon as its pull request is ready, and the merge still belongs to that task.

    Returns the entries of their removal, the latest first.
    """
    naming = Q(kind__in=[EntryKind.TASK_ADDED, EntryKind.TASK_LINKED, EntryKind.TASK_DONE], ref__in=names)
    tasks = set(HistoryEntry.objects.filter(naming).values_list("task_id", flat=True))
    removed = HistoryEntry.objects.filter(task_id__in=tasks, kind=EntryKind.TASK_REMOVED, state="done")
    return removed.select_related("agent").order_by("-at")
