"""The rows of the inbox page: each item, with what its kind's template needs beyond the item itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from compass.accounts.models import Account
from compass.approvals.selectors import described
from compass.inbox.schemas import Item, Kind
from compass.web import posts
from compass.web.layout import Layout

BodyLoader = Callable[[Account, Layout, Sequence[Item]], Mapping[str, Any]]
"""Takes the viewer and all the shown items of one kind. Returns what their template gets as `row.body`, by item id."""


@dataclass
class Row:
    item: Item
    body: Any = None

    @property
    def templates(self) -> list[str]:
        """A kind with no template of its own uses the one that the others extend."""
        return [f"web/inbox/{self.item.kind}.html", "web/inbox/item.html"]


def _asks(user: Account, layout: Layout, items: Sequence[Item]) -> Mapping[str, Any]:
    asks = posts.asks_by_id(user, layout, [item.ask_id for item in items if item.ask_id])
    return {item.id: asks.get(item.ask_id or 0) for item in items}


def _approvals(user: Account, layout: Layout, items: Sequence[Item]) -> Mapping[str, Any]:
    approvals = described(user, [item.approval_id for item in items if item.approval_id])
    return {item.id: approvals.get(item.approval_id or 0) for item in items}


BODY_LOADERS: dict[Kind, BodyLoader] = {
    Kind.ASK: _asks,
    Kind.PERMISSION: _approvals,
}


def rows(user: Account, layout: Layout, items: Sequence[Item]) -> list[Row]:
    bodies: dict[str, Any] = {}
    for kind, load in BODY_LOADERS.items():
        if of_kind := [item for item in items if item.kind == kind]:
            bodies.update(load(user, layout, of_kind))
    return [Row(item, bodies.get(item.id)) for item in items]
