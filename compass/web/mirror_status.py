"""What the pages say about a mirror: first what its issue shows now, and then what Compass is doing about it."""

from dataclasses import dataclass

from asks.schemas import AskOut
from compass.comms.blocks import AskState
from mirroring.models import State
from mirroring.schemas import MirrorOut

Chip = tuple[str, str]
"""A key of `STATE_STYLES`, and a text."""

_POSTING = {State.PENDING: "mirroring", State.FAILED: "mirror failed", State.REFUSED: "mirror refused"}
_EDITING = {State.PENDING: "updating", State.FAILED: "update failed", State.REFUSED: "update refused"}
_DELETING = {State.PENDING: "deleting the comment", State.FAILED: "not deleted", State.REFUSED: "not deleted"}


@dataclass(frozen=True)
class MirrorStatus:
    mirror: MirrorOut
    partly: str = ""
    """What the comment shows, if that is not the whole source as it is now."""
    behind: bool = False
    """The source has messages that nobody has asked to publish."""

    @classmethod
    def of_ask(cls, mirror: MirrorOut, ask: AskOut) -> "MirrorStatus":
        answered = ask.state == AskState.ANSWERED
        if ask.id not in mirror.posted_message_ids:  # Both did not fit.
            partly = "only the answer is mirrored"
        elif answered and mirror.posted_message_ids == [ask.id]:
            partly = "mirrored without the answer"
        elif ask.state == AskState.WITHDRAWN and mirror.state != State.DONE:
            partly = "mirrored as still open"
        else:
            partly = ""
        return cls(mirror, partly, behind=answered and mirror.message_ids == [ask.id])

    @classmethod
    def of_messages(cls, mirror: MirrorOut, count: int, newest_id: int) -> "MirrorStatus":
        """`count` and `newest_id` describe the topic or the set of messages as it is now."""
        posted = len(mirror.posted_message_ids)
        partly = f"{posted} of {count} messages mirrored" if posted < count else ""
        return cls(mirror, partly, behind=newest_id > mirror.message_ids[-1])

    @property
    def chips(self) -> list[Chip]:
        mirror, state = self.mirror, self.mirror.state
        if mirror.cancelled:
            return [(state, _DELETING[state])]
        if not mirror.url:
            return [(state, _POSTING[state])]
        shows = ("partial", self.partly) if self.partly else ("done", "mirrored")
        return [shows] if state == State.DONE else [shows, (state, _EDITING[state])]

    @property
    def needs_request(self) -> bool:
        """Whether only a person's click can bring the comment up to date."""
        return not self.mirror.cancelled and (self.behind or self.mirror.state == State.REFUSED)
