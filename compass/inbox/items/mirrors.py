"""`mirror`: a comment that Compass could not post, edit or delete, for the people who answer for its mirror."""

from collections.abc import Iterator

from compass.inbox.items.base import item_id
from compass.inbox.items.scope import Scope
from compass.inbox.schemas import Action, Item, Kind
from mirroring.selectors import stuck


def find(scope: Scope) -> Iterator[Item]:
    for mirror in [] if scope.team else stuck(scope.viewer):
        verb = "deleted" if mirror.cancelled else "updated" if mirror.url else "posted"
        yield Item(
            id=item_id(Kind.MIRROR, mirror.id, mirror.since.timestamp()),
            kind=Kind.MIRROR,
            agent=mirror.agent or "",
            ref=mirror.ref,
            title=f"The comment could not be {verb}",
            detail=mirror.error,
            since=mirror.since,
            mirror_id=mirror.id,
            actions=[Action.RETRY] if mirror.cancelled else [Action.RETRY, Action.MOVE, Action.CANCEL],
        )
