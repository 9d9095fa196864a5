"""Presence is derived whenever it is read, so it cannot be left behind by a crash."""

from datetime import datetime, timedelta

from compass.core.schemas import Choice

WORKING_AFTER_CALL = timedelta(minutes=5)
OFFLINE_AFTER = timedelta(hours=1)


class Presence(Choice):
    WORKING = "working"
    WAITING = "waiting"
    IDLE = "idle"
    OFFLINE = "offline"


class RunState(Choice):
    """What the agent's hooks last said, over all of its conversations."""

    NO_HOOKS = "no_hooks"
    WORKING = "working"
    PERMISSION = "permission"
    IDLE = "idle"
    ENDED = "ended"


def derive(run_state: str, has_open_ask: bool, last_seen_at: datetime | None, now: datetime) -> Presence:
    if last_seen_at is None or now - last_seen_at > OFFLINE_AFTER or run_state == RunState.ENDED:
        return Presence.OFFLINE
    if run_state == RunState.WORKING or (run_state == RunState.NO_HOOKS and now - last_seen_at <= WORKING_AFTER_CALL):
        return Presence.WORKING
    if run_state == RunState.PERMISSION or has_open_ask:
        return Presence.WAITING
    return Presence.IDLE
