"""The items that an open inbox page asks to keep showing, because the person is on them or has a draft in them.

live.js names them in three headers, which docs/internals/pages.md describes.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from django.core import signing

from asks import selectors as asks
from asks.schemas import WaitingAsk
from compass.accounts.models import Account
from compass.accounts.presence import Presence
from compass.inbox import rests
from compass.inbox.items.asks import ask_item
from compass.inbox.schemas import Item
from compass.web import posts
from compass.web.layout import Layout
from compass.web.request import SignedInRequest

REMEMBERED_TITLE = 120
_REMEMBERED = {"id", "kind", "agent", "ref", "title", "since", "urgent", "approval_id", "mirror_id"}


class Kept(NamedTuple):
    ids: set[str]
    """The items to show if the tab lists them, even folded or far down."""
    held: dict[str, Item]
    """The items to show even if the tab does not list them. A draft alone does not hold one that rests."""
    left: set[str]
    """Those of `held` whose cause is gone."""

    @classmethod
    def read(cls, request: SignedInRequest, layout: Layout, current: Mapping[str, Item]) -> "Kept":
        """`current` has all that is in the user's inbox now, on any tab, by id."""
        aimed = set(request.headers.get("Compass-Aim", "").split(",")) & current.keys()
        written_in = {item.id: item for item in _as_last_seen(request)}
        left = {item_id: item for item_id, item in written_in.items() if item_id not in current}
        online = {agent.handle for agent in layout.fleet if agent.presence(layout.now) != Presence.OFFLINE}
        for item in left.values():
            item.agent_offline = bool(item.agent) and item.agent not in online
        rests.mark(request.user, left.values(), {}, layout.now)
        return cls({*aimed, *written_in}, left | {item_id: current[item_id] for item_id in aimed}, set(left))


def _as_last_seen(request: SignedInRequest) -> Iterator[Item]:
    for ask in asks.by_message(request.user, posts.kept_ask_ids(request)).values():
        item = ask_item(WaitingAsk(ask.id, ask.agent, ask.header, ask.ref, ask.posted_at))
        yield item.model_copy(update={"urgent": True})
    for token in request.headers.get("Compass-Last-Seen", "").split(","):
        with suppress(signing.BadSignature):
            yield Item.model_validate(_signer(request.user).unsign_object(token))


def last_seen_token(user: Account, item: Item) -> str:
    """Returns what the page sends back to have this item drawn once its cause is gone, since no table holds it."""
    fields = item.model_dump(mode="json", include=_REMEMBERED, exclude_defaults=True)
    return _signer(user).sign_object({**fields, "title": item.title[:REMEMBERED_TITLE]}, compress=True)


def _signer(user: Account) -> signing.Signer:
    return signing.Signer(salt=f"inbox item of {user.pk}")
