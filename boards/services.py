from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from boards import derived, patching, storage, tasks
from boards.inputs import Patch
from boards.models import Board
from boards.news import announce_change
from boards.schemas import WrittenBoard
from compass.accounts import status
from compass.accounts.models import Account
from compass.accounts.services import require_agent
from compass.core.celery import enqueue

SUBAGENT_EVENT_INTERVAL = timedelta(seconds=5)


class Change(NamedTuple):
    before: WrittenBoard
    after: WrittenBoard


def patch_board(agent: Account, patch: Patch) -> Change:
    require_agent(agent)
    status.lock(agent)
    now = timezone.now()
    before = storage.load([agent.pk])[agent.pk]
    after = patching.apply(before, patch, derived.grammar(), now, agent.turn)
    if after is not before:
        storage.save(agent.pk, before, after)
        if not patch.automatic or _subagent_event_is_due(agent, now):
            announce_change(agent, after)
    return Change(before, after)


def _subagent_event_is_due(agent: Account, now: datetime) -> bool:
    """Within the interval, one later event is arranged to carry all that has changed by then."""
    board = Board.objects.filter(agent=agent)
    last = board.values_list("subagents_announced_at", flat=True).get()
    if last is not None and last > now:
        return False
    due = max(now, last + SUBAGENT_EVENT_INTERVAL) if last else now
    board.update(subagents_announced_at=due)
    if due > now:
        enqueue(tasks.announce_board, agent.tenant_id, agent.pk, delay=(due - now).total_seconds())
    return due == now
