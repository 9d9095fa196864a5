"""The order in which a person should take the inbox's items, and which of them fold away."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from compass.inbox.schemas import Item

ROWS_PER_AGENT = 3


def rank(item: Item) -> tuple[bool, bool, datetime, str]:
    """Live agents come before offline ones, then urgent items before the rest, then the longest wait."""
    return item.agent_offline, not item.urgent, item.since, item.id


def by_priority(items: Iterable[Item]) -> list[Item]:
    """Sorts by `rank`, and sets `folded` on each item after its agent's first few."""
    ordered = sorted(items, key=rank)
    rows: Counter[str] = Counter()
    for item in ordered:
        rows[item.agent] += 1
        item.folded = bool(item.agent) and rows[item.agent] > ROWS_PER_AGENT
    return ordered
