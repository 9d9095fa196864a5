"""Decides when a hook gives an agent its board, a reminder or notices. The rules are the same for every harness.

Events can be lost or repeated, so no rule relies on having seen the one before.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Flag, StrEnum, auto

from compass.agent.harnesses.base import Kind
from compass.harness.events import Event


class Phase(StrEnum):
    WORKING = auto()
    WAITING = auto()  # For its user's permission.
    IDLE = auto()
    ENDED = auto()


class Say(Flag):
    NOTHING = 0
    BOARD = auto()
    NUDGE = auto()
    REPROMPT = auto()
    NOTICES = auto()
    REFUSAL = auto()


@dataclass(frozen=True)
class Progress:
    """What is remembered of one conversation."""

    phase: Phase = Phase.IDLE
    greeted: bool = False
    latched: bool = False  # The last stop was blocked. Only the next stop clears this.
    turns: int = 0
    turn_key: str = ""
    turn_started_at: datetime | None = None
    ran_tool: bool = False
    nudged: bool = False
    blocked: bool = False  # In this turn.


@dataclass(frozen=True)
class Facts:
    now: datetime
    written_at: datetime | None
    nudge_after: timedelta
    has_notices: bool


def advance(progress: Progress, event: Event, facts: Facts) -> tuple[Progress, Say]:
    if event.in_subagent:
        refused = event.kind is Kind.TOOL_CALL and event.writes_board
        return _after_subagent_event(progress, event), Say.REFUSAL if refused else Say.NOTHING
    if _begins_turn(progress, event):
        progress = _outside_turn(progress, Phase.WORKING)
        progress = replace(progress, turns=progress.turns + 1, turn_key=event.turn_key, turn_started_at=facts.now)

    notices = Say.NOTICES if facts.has_notices else Say.NOTHING
    match event.kind:
        case Kind.START:
            return replace(_outside_turn(progress, Phase.IDLE), greeted=True), Say.BOARD
        case Kind.COMPACTED:
            return replace(progress, greeted=True), Say.BOARD
        case Kind.PROMPT | Kind.ECHO:
            board = Say.NOTHING if progress.greeted else Say.BOARD
            return replace(progress, phase=Phase.WORKING, greeted=True), board | notices
        case Kind.TOOL_CALL:
            return replace(progress, phase=Phase.WORKING, ran_tool=True), Say.NOTHING
        case Kind.TOOL_RESULT:
            nudge = not (progress.nudged or progress.blocked) and _is_old(facts)
            progress = replace(progress, phase=Phase.WORKING, ran_tool=True, nudged=progress.nudged or nudge)
            return progress, notices | Say.NUDGE if nudge else notices
        case Kind.STOP:
            return _stop(progress, facts, notices)
    if progress.phase is Phase.ENDED:
        return progress, Say.NOTHING
    return replace(progress, phase=_PHASE_AFTER.get(event.kind, progress.phase)), Say.NOTHING


_PHASE_AFTER = {
    Kind.PERMISSION_ASKED: Phase.WAITING,
    Kind.PERMISSION_SETTLED: Phase.WORKING,
    Kind.INTERRUPTED: Phase.IDLE,
    Kind.END: Phase.ENDED,
}


def _begins_turn(progress: Progress, event: Event) -> bool:
    if event.kind not in (Kind.PROMPT, Kind.ECHO, Kind.TOOL_CALL, Kind.TOOL_RESULT, Kind.STOP):
        return False
    if event.turn_key and progress.turn_key:
        return event.turn_key != progress.turn_key
    if event.kind is Kind.ECHO:
        return not progress.blocked
    if event.kind is Kind.STOP:
        return False
    # Work with no prompt before it: the prompt was lost, or something woke the agent.
    return event.kind is Kind.PROMPT or progress.phase in (Phase.IDLE, Phase.ENDED)


def _outside_turn(progress: Progress, phase: Phase) -> Progress:
    return Progress(phase, greeted=progress.greeted, latched=progress.latched, turns=progress.turns)


def _stop(progress: Progress, facts: Facts, notices: Say) -> tuple[Progress, Say]:
    if progress.phase is Phase.ENDED:
        return replace(progress, latched=False), Say.NOTHING
    say = notices | Say.REPROMPT if _owes_update(progress, facts) else notices
    if not say or progress.latched or progress.blocked:
        return replace(progress, phase=Phase.IDLE, latched=False), Say.NOTHING
    return replace(progress, phase=Phase.WORKING, latched=True, blocked=True), say


def _owes_update(progress: Progress, facts: Facts) -> bool:
    if not progress.ran_tool or progress.turn_started_at is None:
        return False
    return facts.written_at is None or facts.written_at < progress.turn_started_at


def _is_old(facts: Facts) -> bool:
    return facts.written_at is None or facts.now - facts.written_at > facts.nudge_after


def _after_subagent_event(progress: Progress, event: Event) -> Progress:
    """A subagent neither starts nor ends a turn, but its wait for permission holds up its parent's."""
    if progress.phase is Phase.WORKING and event.kind is Kind.PERMISSION_ASKED:
        return replace(progress, phase=Phase.WAITING)
    if progress.phase is Phase.WAITING and event.kind in (Kind.TOOL_RESULT, Kind.PERMISSION_SETTLED):
        return replace(progress, phase=Phase.WORKING)
    return progress
