"""Closes conversations that have sent no event for an hour or have lost their worktree."""

from dataclasses import replace

from django.db.models import QuerySet
from django.utils import timezone

from compass.accounts import status
from compass.accounts.models import Account
from compass.accounts.presence import OFFLINE_AFTER, RunState
from compass.comms import notices
from compass.core import events
from compass.harness import board_subagents, stopping
from compass.harness.events import StillRunning
from compass.harness.freshness import Phase
from compass.harness.models import Conversation
from compass.harness.run_state import run_state

MOST_LIVE = 100
"""For one agent, each of whose hooks reads them all."""


def agents_with_silent_conversations() -> list[Account]:
    return list(Account.objects.filter(pk__in=_silent().values("agent")))


def close_silent_conversations(agent: Account) -> None:
    status.lock(agent)
    silent = _silent().filter(agent=agent).order_by("-last_heard_at")
    # Idle, not ended: it may just be waiting overnight, and an answer should still wake it.
    closed = [(conversation, _close(agent, conversation, Phase.IDLE)) for conversation in silent]
    state = run_state(Conversation.objects.filter(agent=agent, live=True), timezone.now())
    status.set_run_state(agent, state or RunState.NO_HOOKS, heard=False)
    for conversation, before in closed:
        stopping.after_silence(agent, conversation, before, state)


def make_room(agent: Account, others: list[Conversation]) -> list[Conversation]:
    """Closes the longest silent of an agent's other live conversations, as the sweep would. Returns the rest."""
    latest_first = sorted(others, key=lambda conversation: conversation.last_heard_at, reverse=True)
    for conversation in latest_first[MOST_LIVE - 1 :]:
        _close(agent, conversation, Phase.IDLE)
    return [conversation for conversation in others if conversation.live]


def end_with_worktree(agent: Account) -> None:
    status.lock(agent)
    for conversation in Conversation.objects.filter(agent=agent, live=True):
        _close(agent, conversation, Phase.ENDED)
    events.wake(notices.topic(agent))  # So that its waiter leaves.
    status.set_run_state(agent, RunState.ENDED, heard=False)
    status.make_dormant(agent)


def keep_waiting_conversations(agent: Account) -> None:
    """A conversation sends no event while its prompt is in the inbox, but the hook that waits shows it alive."""
    status.lock(agent)
    waiting = Conversation.objects.filter(agent=agent, live=True, stored_progress__phase=Phase.WAITING.value)
    waiting.update(last_heard_at=timezone.now())


def _close(agent: Account, conversation: Conversation, phase: Phase) -> Phase:
    """Returns the phase that it was in."""
    board_subagents.record(agent, conversation, StillRunning())
    before = conversation.progress
    conversation.progress, conversation.live = replace(before, phase=phase), False
    conversation.save()
    return before.phase


def _silent() -> QuerySet[Conversation]:
    return Conversation.objects.filter(live=True, last_heard_at__lt=timezone.now() - OFFLINE_AFTER)
