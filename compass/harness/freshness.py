"""Decides when a hook gives an agent its board, a reminder or notices. The rules are the same for every harness.

Events can be lost or repeated, so no rule relies on having seen the one before.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Flag, StrEnum, auto

from compass.agent.harnesses.base import Kind
from compass.harness.events import Ended, Event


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
    nudged_at_start: bool = False  # It was shown an old or empty board, which serves as its first turn's nudge.
    waits_while_idle: bool = False  # The permission is for a subagent that outlasted its parent's turn.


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
        progress = replace(
            _outside_turn(progress, Phase.WORKING),
            turns=progress.turns + 1,
            turn_key=event.turn_key,
            turn_started_at=facts.now,
            nudged=progress.nudged_at_start,
        )
    if event.kind is Kind.START:
        return replace(_outside_turn(progress, Phase.IDLE), greeted=True, nudged_at_start=_is_old(facts)), Say.BOARD

    say = Say.NOTHING
    if event.kind is Kind.COMPACTED or event.moved_in or (event.kind in _PROMPTS and not progress.greeted):
        progress, say = replace(progress, greeted=True, nudged=progress.nudged or _is_old(facts)), Say.BOARD
    notices = Say.NOTICES if facts.has_notices else Say.NOTHING
    match event.kind:
        case Kind.PROMPT | Kind.ECHO:
            return replace(progress, phase=Phase.WORKING), say | notices
        case Kind.TOOL_CALL:
            return replace(progress, phase=Phase.WORKING, ran_tool=True), say
        case Kind.TOOL_RESULT:
            if not (progress.nudged or progress.blocked) and _is_old(facts):
                progress, say = replace(progress, nudged=True), Say.NUDGE
            return replace(progress, phase=Phase.WORKING, ran_tool=True), say | notices
        case Kind.STOP:
            return _stop(progress, facts, notices)
    return _after_silent_event(progress, event.kind), say


_PROMPTS = Kind.PROMPT, Kind.ECHO


def _after_silent_event(progress: Progress, kind: Kind) -> Progress:
    """The end of a permission prompt may be reported late, so it counts only while the conversation still waits."""
    match kind, progress.phase:
        case _, Phase.ENDED:
            return progress
        case Kind.PERMISSION_ASKED, Phase.WORKING | Phase.IDLE:
            return replace(progress, phase=Phase.WAITING, waits_while_idle=progress.phase is Phase.IDLE)
        case Kind.PERMISSION_SETTLED, Phase.WAITING:
            return replace(progress, phase=Phase.IDLE if progress.waits_while_idle else Phase.WORKING)
        case (Kind.PERMISSION_DISMISSED, Phase.WAITING) | (Kind.INTERRUPTED, _):
            return replace(progress, phase=Phase.IDLE)
        case Kind.END, _:
            return replace(progress, phase=Phase.ENDED)
    return progress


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
    """A subagent neither starts nor ends a turn, but its wait for permission shows as its parent's."""
    if event.kind in (Kind.PERMISSION_ASKED, Kind.PERMISSION_SETTLED, Kind.PERMISSION_DISMISSED):
        return _after_silent_event(progress, event.kind)
    if event.kind is Kind.TOOL_RESULT or isinstance(event.news, Ended):
        return _after_silent_event(progress, Kind.PERMISSION_SETTLED)
    return progress
