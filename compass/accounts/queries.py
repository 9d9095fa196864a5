"""The hand-written SQL of accounts: statements that nearly every call by an agent runs. All else uses the ORM.

The times compared below are the CPU time of Python and PostgreSQL together, in a loop, with 200 agents.
"""

from datetime import datetime

from psycopg.sql import SQL, Identifier, Literal, Placeholder

from compass.accounts.models import Account
from compass.accounts.presence import Presence
from compass.core import prepared

STATUS_FIELDS = [
    *("activity", "last_seen_at", "run_state", "run_state_since", "turn"),
    *("has_open_ask", "asks_changed_at", "announced_presence", "dormant_since", "stopped_at"),
]
LOCKED_FIELDS = [*STATUS_FIELDS, "retired_at"]
"""What taking the agent's lock reads afresh."""

_FRAGMENTS = {
    "accounts": Identifier(Account._meta.db_table),
    "status_columns": SQL(", ").join(map(Identifier, STATUS_FIELDS)),
    "status_values": SQL(", ").join(map(Placeholder, STATUS_FIELDS)),
    "working": Literal(Presence.WORKING.value),
}


def _statement(template: str) -> str:
    return SQL(template).format(**_FRAGMENTS).as_string()


_SAVE_STATUS = _statement("UPDATE {accounts} SET ({status_columns}) = ({status_values}) WHERE id = %(agent)s")
_SEEN_AGAIN = _statement("""
    UPDATE {accounts} SET last_seen_at = %(now)s
    WHERE id = %(agent)s AND (run_state, announced_presence) = (%(run_state)s, {working}) RETURNING id
""")


def save_status(agent: Account) -> None:
    """Writes the agent's `STATUS_FIELDS`. Hooks run it, and through the ORM it takes three times as long."""
    prepared.rows(_SAVE_STATUS, agent=agent.pk, **{name: getattr(agent, name) for name in STATUS_FIELDS})


def mark_seen_if_still_working(agent: Account, now: datetime) -> bool:
    """Sets `last_seen_at` unless the agent's state has changed since it was read, and returns whether it did.

    A patch runs it, and through the ORM it takes three times as long.
    """
    return bool(prepared.rows(_SEEN_AGAIN, agent=agent.pk, now=now, run_state=agent.run_state))
