"""Handles a hook event: updates its conversation and the agent's presence, and works out the reply."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from asks.selectors import on_boards
from boards import storage
from boards.models import Board
from boards.refs import queries
from boards.services import forget_tracked_branches, record_worked_branch
from compass.accounts import status
from compass.accounts.models import Account
from compass.accounts.presence import RunState
from compass.accounts.services import require_agent
from compass.agent.harnesses.base import Kind
from compass.comms import notices, wake_guard
from compass.core import events
from compass.harness import board_steps, board_subagents, selectors, stopping, timeouts, wording
from compass.harness.adapters import ADAPTERS
from compass.harness.events import Event, Reply, StillRunning
from compass.harness.freshness import Facts, Phase, Say, advance
from compass.harness.introduction import introduce, introduce_to_its_lead
from compass.harness.models import Conversation
from compass.harness.run_state import run_state
from compass.harness.schemas import Harness, HookAnswer, HookReport
from forge.selectors import is_namesake

_HEARD_PRECISION = timedelta(seconds=15)  # Most events change nothing else, and so write nothing.


def handle(agent: Account, harness: Harness, report: HookReport) -> HookAnswer:
    require_agent(agent)
    status.lock(agent)
    now, adapter = timezone.now(), ADAPTERS[harness]
    conversation, others = selectors.with_live_others(agent, harness, report.session_id)
    others = timeouts.make_room(agent, others)
    if conversation is None:
        conversation = Conversation.objects.create(
            agent=agent, harness=harness, session_id=report.session_id, last_heard_at=now
        )
        introduce_to_its_lead(agent)
    stored, before = _stored(conversation), conversation.progress

    event = adapter.read(report, subagent_running=bool(conversation.ledger.running))
    written_at = Board.objects.filter(agent=agent).values_list("written_at", flat=True).first()
    delivery = notices.undelivered(agent)
    facts = Facts(now, written_at, settings.NUDGE_AFTER, has_notices=delivery is not None)
    progress, say = advance(before, event, facts)

    conversation.progress, conversation.live = progress, progress.phase is not Phase.ENDED
    if news := event.news if conversation.live else StillRunning():
        board_subagents.record(agent, conversation, news)
    if not event.in_subagent and conversation.live:
        board_steps.record(agent, conversation, report)
    _record_branches(agent, conversation, report)
    if _stored(conversation) != stored or now - conversation.last_heard_at > _HEARD_PRECISION:
        conversation.last_heard_at = now
        conversation.save()
    _set_status(agent, run_state([conversation, *others], now), new_turn=progress.turns > before.turns)
    stopping.after_event(agent, conversation, others, before.phase, event)

    if progress.phase is not before.phase and progress.phase in (Phase.IDLE, Phase.ENDED):
        events.wake(notices.topic(agent))  # Its waiter may now deliver, or leave.

    if event.kind is Kind.PROMPT and not event.in_subagent:
        wake_guard.note_prompt(agent)

    told = delivery if Say.NOTICES in say else None
    reply = _reply(agent, event, say, facts, told)
    return HookAnswer(
        reply=adapter.render(report, reply) if reply else {},
        notices=told.ids if told else [],
        idle=progress.phase is Phase.IDLE and event.kind in (Kind.STOP, Kind.INTERRUPTED),
    )


def _stored(conversation: Conversation) -> tuple[object, ...]:
    return tuple(getattr(conversation, field.attname) for field in Conversation._meta.concrete_fields)


def _record_branches(agent: Account, conversation: Conversation, report: HookReport) -> None:
    branches = [each for each in (report, *report.also_pushed_to) if each.repository and each.branch]
    reported = ", ".join(
        f"{each.host} {each.repository} {each.branch}{' tracked' * each.tracked_only}" for each in branches
    )
    if branches and reported != conversation.branch:
        forget_tracked_branches(agent)
        for each in branches:
            if not is_namesake(each.repository, each.host):
                record_worked_branch(agent, each.repository, each.branch, tracked_only=each.tracked_only)
        conversation.branch = reported


def _set_status(agent: Account, state: RunState | None, *, new_turn: bool) -> None:
    state = state or RunState.ENDED
    recently_seen = agent.last_seen_at and timezone.now() - agent.last_seen_at < _HEARD_PRECISION
    if new_turn or state != agent.run_state or not recently_seen or agent.dormant_since:
        status.set_run_state(agent, state, turn=(agent.turn or 0) + 1 if new_turn else None)


def _reply(agent: Account, event: Event, say: Say, facts: Facts, told: notices.Delivery | None) -> Reply | None:
    if not say:
        return None
    if Say.REFUSAL in say:
        return Reply("deny", wording.marked(wording.REFUSAL))
    paragraphs = []
    if Say.BOARD in say:
        board, asks = storage.load(agent.pk), on_boards(agent, [agent])[agent.pk]
        on_board = queries.refs_by_agent(agent, [agent.pk])[agent.pk]
        paragraphs.append(wording.greeting(agent.handle, board, asks, facts.now, on_board))
        if introduction := introduce(agent):
            paragraphs.append(introduction)
    if told:
        paragraphs.append(told.text)
    if Say.NUDGE in say:
        paragraphs.append(wording.nudge(facts.written_at, facts.now))
    if Say.REPROMPT in say:
        paragraphs.append(wording.REPROMPT)
    return Reply("block" if event.kind is Kind.STOP else "context", wording.marked(*paragraphs))
