"""Which items one tab of the inbox shows, and in what order."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from compass.inbox.priority import by_priority
from compass.inbox.schemas import Item


class Fold(NamedTuple):
    """The line under an agent's last row that stands for the rest of its items."""

    agent: str
    size: int
    is_open: bool


class Listing(NamedTuple):
    items: list[Item]
    folds: dict[str, Fold]
    """By the id of the item that each follows."""
    cut: int
    """How many items are beyond the limit."""


def arrange(items: Sequence[Item], *, unfolded: Collection[str], pinned: Collection[str], limit: int | None) -> Listing:
    """Orders the items by priority, with each agent's folded ones under its last row.

    `unfolded` has handles. `pinned` has the ids of items that show even if they are folded or beyond the limit.
    """
    ordered = by_priority(items)
    rows = [item for item in ordered if not item.folded]
    last_row = {item.agent: item.id for item in rows}
    under: defaultdict[str, list[Item]] = defaultdict(list)
    for item in ordered:
        if item.folded:
            under[last_row[item.agent]].append(item)

    shown, folds, cut = [], {}, 0
    for place, row in enumerate(rows):
        group = [row, *under[row.id]]
        if limit is not None and place >= limit and not any(item.id in pinned for item in group):
            cut += len(group)
            continue
        is_open = row.agent in unfolded
        visible = [item for item in under[row.id] if is_open or item.id in pinned]
        if size := len(under[row.id]) - (0 if is_open else len(visible)):
            folds[row.id] = Fold(row.agent, size, is_open)
        shown += [row, *visible]
    return Listing(shown, folds, cut)
