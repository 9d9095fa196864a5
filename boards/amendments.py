"""Saves a change that Compass makes to a board, such as a cleared wait or a hand-over, and tells whom it concerns."""

from boards import peer_notices, storage
from boards.events import publish_board_changed
from boards.history.changes import Circumstances
from boards.overlaps import claims
from boards.schemas import WrittenBoard
from compass.accounts.models import Account


def save(agent: Account, after: WrittenBoard, known: Circumstances | None = None) -> None:
    """Does nothing if the board is the same. The caller holds the agent's lock."""
    stored = storage.read([agent.pk])[agent.pk]
    if after == (before := stored.parsed()):
        return
    after = after.model_copy(update={"version": before.version + 1})
    storage.save(agent.pk, stored, before, after, known)
    publish_board_changed(agent, after)
    peer_notices.tell_the_awaited(agent, before, after)
    peer_notices.tell_the_parent(agent, before, after)
    claims.follow(agent, before, after)
