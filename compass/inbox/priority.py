"""The order in which a person should take the inbox's items, and which of them fold away."""

from collections import Counter
from collections.abc import Iterable

from compass.inbox.schemas import Item

ROWS_PER_AGENT = 3


def by_priority(items: Iterable[Item]) -> list[Item]:
    """Sorts live agents before offline ones, then urgent items before the rest, then by longest wait.

    Sets `folded` on each item after its agent's first few.
    """
    ordered = sorted(items, key=lambda item: (item.agent_offline, not item.urgent, item.since, item.id))
    rows: Counter[str] = Counter()
    for item in ordered:
        rows[item.agent] += 1
        item.folded = bool(item.agent) and rows[item.agent] > ROWS_PER_AGENT
    return ordered
