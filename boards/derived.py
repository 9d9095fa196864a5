"""What Compass adds to what an agent wrote."""

from datetime import datetime

from django.conf import settings

from boards.schemas import RefState
from compass.accounts.presence import Presence
from compass.refs import Grammar, Ref


def grammar() -> Grammar:
    return Grammar()


def is_stale(presence: Presence, written_at: datetime | None, now: datetime) -> bool:
    return presence == Presence.WORKING and written_at is not None and now - written_at > settings.STALE_AFTER


def unknown(ref: str, grammar: Grammar) -> RefState:
    parsed = Ref.from_stored(ref)
    reason = f"subscribe {parsed.repo} and grant it to this agent to see its state"
    return RefState(ref=ref, kind="unknown", url=grammar.url(parsed), gate_reason=reason)
