"""Writes to boards."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef
from django.utils import timezone

from boards import clearing, patching, peer_notices, storage, tasks
from boards.events import publish_board_changed
from boards.history.changes import Circumstances
from boards.inputs import Patch
from boards.models import Board, WorkedBranch
from boards.overlaps import claims
from boards.schemas import WrittenBoard
from compass.accounts import status
from compass.accounts.models import Account
from compass.accounts.services import lock_caller
from compass.core.celery import enqueue
from compass.refs import Grammar
from forge import selectors as forge
from forge.models import PullRequest
from forge.models.rows import OPEN
from mirroring.services import drive_failed

SUBAGENT_EVENT_INTERVAL = timedelta(seconds=5)
REMEMBERED_BRANCHES = 50
"""For each agent, besides those with an open pull request. The cap keeps an old agent's board quick to read."""
MOST_WARNINGS = 10
"""Over REST they are a header, and a proxy refuses a long one."""


class Change(NamedTuple):
    """A board before and after a patch, with what the patch read, so that the reply need not read it again."""

    before: WrittenBoard
    after: WrittenBoard
    stored: storage.StoredBoard
    grammar: Grammar
    warnings: Sequence[str] = ()


def patch_board(agent: Account, patch: Patch) -> Change:
    """Applies a patch to the agent's own board, saves it and publishes `board_changed`."""
    lock_caller(agent)
    now, grammar = timezone.now(), forge.grammar()
    stored = storage.read([agent.pk])[agent.pk]
    before = stored.parsed()
    after = patching.apply(before, patch, grammar, now, agent.turn)
    warnings: list[str] = []
    if not patch.automatic:
        after, warnings = clearing.settle_a_patch(agent, before, after)
    if after is not before:
        stored = storage.save(agent.pk, stored, before, after, Circumstances(removed=patch.remove))
        if not patch.automatic or _automatic_event_is_due(agent, now):
            publish_board_changed(agent, after)
    if not patch.automatic:
        warnings += peer_notices.tell_the_awaited(agent, before, after)
        peer_notices.tell_the_parent(agent, before, after)
        clearing.after_finishing(agent, before, after)
        drive_failed(agent)
        warnings += claims.follow(agent, before, after)
    if (rest := len(warnings) - MOST_WARNINGS) > 0:
        warnings[MOST_WARNINGS:] = [f"Further warnings, left out: {rest}."]
    return Change(before, after, stored, grammar, warnings)


def record_worked_branch(agent: Account, repo: str, branch: str, *, tracked_only: bool = False) -> None:
    """Records that the agent has worked on this branch, which puts its open pull request on the agent's board."""
    repo = forge.present_name(repo.lower())  # A worktree's remote keeps working, and its old name, after a rename.
    status.lock(agent)
    if tracked_only and PullRequest.objects.filter(repo=repo, base_branch=branch).exists():
        return  # People start new branches from it, as from `develop`.
    defaults = {"tracked_only": tracked_only}
    if WorkedBranch.objects.get_or_create(defaults, agent=agent, repo=repo, branch=branch)[1]:
        older = WorkedBranch.objects.filter(agent=agent).order_by("-pk")[REMEMBERED_BRANCHES:]
        in_use = PullRequest.objects.filter(OPEN, head_repo=OuterRef("repo"), head_branch=OuterRef("branch"))
        WorkedBranch.objects.filter(~Exists(in_use), pk__in=older).delete()
        status.announce_refresh(agent)


def forget_tracked_branches(agent: Account) -> None:
    """Drops the branches that the agent's worktree only tracked, once it has gone on to work on another."""
    status.lock(agent)
    if WorkedBranch.objects.filter(agent=agent, tracked_only=True).delete()[0]:
        status.announce_refresh(agent)


def _automatic_event_is_due(agent: Account, now: datetime) -> bool:
    """Limits events about subagents and steps to one in each interval. A change within it gets one at its end."""
    board = Board.objects.filter(agent=agent)
    last = board.values_list("subagents_announced_at", flat=True).get()
    if last is not None and last > now:
        return False
    due = max(now, last + SUBAGENT_EVENT_INTERVAL) if last else now
    board.update(subagents_announced_at=due)
    if due > now:
        enqueue(tasks.announce_board, agent.tenant_id, agent.pk, delay=(due - now).total_seconds())
    return due == now
