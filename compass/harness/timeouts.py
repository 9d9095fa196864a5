"""Closes conversations that have sent no event for an hour, and deletes old ones."""

from dataclasses import replace
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from compass.accounts import status
from compass.accounts.models import Account
from compass.accounts.presence import OFFLINE_AFTER, RunState
from compass.harness import board_subagents
from compass.harness.events import StillRunning
from compass.harness.freshness import Phase
from compass.harness.models import Conversation
from compass.harness.run_state import run_state

KEPT_FOR = timedelta(days=30)


def agents_with_silent_conversations() -> list[Account]:
    return list(Account.objects.filter(pk__in=_silent().values("agent")))


def close_silent_conversations(agent: Account) -> None:
    status.lock(agent)
    for conversation in _silent().filter(agent=agent):
        board_subagents.record(agent, conversation, StillRunning())
        # Idle, not ended: it may just be waiting overnight, and an answer should still wake it.
        conversation.progress = replace(conversation.progress, phase=Phase.IDLE)
        conversation.live = False
        conversation.save()
    state = run_state(Conversation.objects.filter(agent=agent, live=True), timezone.now())
    status.set_run_state(agent, state or RunState.NO_HOOKS, heard=False)


def keep_waiting_conversations(agent: Account) -> None:
    """A conversation sends no event while its prompt is in the inbox, but the hook that waits shows it alive."""
    status.lock(agent)
    waiting = Conversation.objects.filter(agent=agent, live=True, stored_progress__phase=Phase.WAITING.value)
    waiting.update(last_heard_at=timezone.now())


def forget_old_conversations() -> None:
    Conversation.objects.filter(live=False, last_heard_at__lt=timezone.now() - KEPT_FOR).delete()


def _silent() -> QuerySet[Conversation]:
    return Conversation.objects.filter(live=True, last_heard_at__lt=timezone.now() - OFFLINE_AFTER)
