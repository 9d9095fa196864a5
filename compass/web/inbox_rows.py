"""The rows of the inbox page: each item, with what its kind's template needs beyond the item itself."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from compass.accounts.models import Account
from compass.approvals.selectors import described
from compass.inbox.items.pull_requests import KIND_BY_GATE
from compass.inbox.schemas import Action, Item, Kind
from compass.refs import Grammar
from compass.web import fragments, posts, successors
from compass.web.components import spaced
from compass.web.inbox_kept import last_seen_token
from compass.web.inbox_list import Fold, Listing
from compass.web.layout import Layout
from compass.web.mirror_status import MirrorStatus
from compass.web.rows import pull_request_url
from forge.models import PullRequest
from forge.selectors import rows_by_ref
from mirroring import selectors as mirrors

BodyLoader = Callable[[Account, Layout, Sequence[Item]], Mapping[str, Any]]
"""Takes the viewer and all the shown items of one kind. Returns what their template gets as `row.body`, by item id."""


@dataclass
class Row:
    viewer: Account
    grammar: Grammar
    item: Item
    body: Any
    fold: Fold | None
    held: bool
    """It shows only because the person is on it or has a draft in it."""
    left: bool
    """Its cause is gone. It then has a `body` only if its kind is in `SHOW_THEIR_OUTCOME`."""
    outcome: str
    """What became of an item that has left and has no body."""

    @property
    def version(self) -> str:
        shown = (self.viewer.pk, self.body, self.held, self.left, self.outcome)
        return fragments.version(self.grammar, *shown, models=self.item)

    @property
    def last_seen(self) -> str:
        return last_seen_token(self.viewer, self.item)

    @property
    def dismissible(self) -> bool:
        return Action.DISMISS in self.item.actions

    @property
    def selectable(self) -> bool:
        """Whatever is selected together must take the same actions."""
        return not self.held and (self.dismissible or self.item.rest is not None)

    @cached_property
    def pull_request_url(self) -> str | None:
        if Action.REVIEW not in self.item.actions or not self.item.ref:
            return None
        return pull_request_url(self.item.ref)

    @property
    def templates(self) -> list[str]:
        """A kind with no template of its own uses the one that the others extend."""
        return [f"web/inbox/{self.item.kind}.html", "web/inbox/item.html"]


def _asks(user: Account, layout: Layout, items: Sequence[Item]) -> Mapping[str, Any]:
    asks = posts.asks_by_id(user, [item.ask_id for item in items if item.ask_id])
    return {item.id: asks.get(item.ask_id or 0) for item in items}


def _approvals(user: Account, layout: Layout, items: Sequence[Item]) -> Mapping[str, Any]:
    approvals = described(user, [item.approval_id for item in items if item.approval_id])
    return {item.id: approvals.get(item.approval_id or 0) for item in items}


def _mirrors(user: Account, layout: Layout, items: Sequence[Item]) -> Mapping[str, Any]:
    item_ids = {item.mirror_id: item.id for item in items if item.mirror_id}
    return {item_ids[mirror.id]: MirrorStatus(mirror) for mirror in mirrors.by_id(user, item_ids).values()}


def _stopped(user: Account, layout: Layout, items: Sequence[Item]) -> Mapping[str, Any]:
    """All the forms share one list of successors, which comes with the first."""
    focus = {agent.handle: agent.summary["focus"] for agent in layout.fleet}
    bodies = {item.id: {"focus": focus.get(item.agent)} for item in items}
    bodies[items[0].id]["successors"] = successors.suggested(user, layout)
    return bodies


BODY_LOADERS: dict[Kind, BodyLoader] = {
    Kind.ASK: _asks,
    Kind.PERMISSION: _approvals,
    Kind.MIRROR: _mirrors,
    Kind.STOPPED: _stopped,
}

SHOW_THEIR_OUTCOME = {Kind.ASK, Kind.PERMISSION, Kind.MIRROR}
"""The kinds whose template, with `row.left`, says who settled the item and offers to discard its draft."""


def rows(
    user: Account, layout: Layout, listing: Listing, *, listed: Collection[str], left: Collection[str]
) -> list[Row]:
    """`listed` has the ids of the items that belong on the tab, and `left` of those whose cause is gone."""
    bodies: dict[str, Any] = {}
    with_body = [item for item in listing.items if item.id not in left or item.kind in SHOW_THEIR_OUTCOME]
    for kind, load in BODY_LOADERS.items():
        if of_kind := [item for item in with_body if item.kind == kind]:
            bodies.update(load(user, layout, of_kind))
    outcomes = _outcomes(user, [item for item in listing.items if item.id in left and not bodies.get(item.id)])
    return [
        Row(
            viewer=user,
            grammar=layout.grammar,
            item=item,
            body=bodies.get(item.id),
            fold=listing.folds.get(item.id),
            held=item.id not in listed,
            left=item.id in left,
            outcome=outcomes.get(item.id, ""),
        )
        for item in listing.items
    ]


def _outcomes(user: Account, items: Sequence[Item]) -> dict[str, str]:
    refs = {item.id: item.ref for item in items if item.ref and item.kind in KIND_BY_GATE.values()}
    stored = rows_by_ref(set(refs.values()), viewer=user) if refs else {}
    outcomes = {}
    for item in items:
        if isinstance(row := stored.get(refs.get(item.id, "")), PullRequest):
            outcomes[item.id] = f"This has left your inbox. {row.ref} is now: {spaced(row.gate)}."
        else:
            outcomes[item.id] = f"@{item.agent} no longer waits on you for this." if item.agent else "This is settled."
    return outcomes
