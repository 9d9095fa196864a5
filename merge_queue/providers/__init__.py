"""The protocol that each kind of merge queue implements. `registry` lists them."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from forge.observations import QueueEntry

BATCH_SIZE = 50


class Candidate(NamedTuple):
    """A pull request that may be in the queue."""

    number: int
    entry: QueueEntry | None = None
    """What the queue said last time."""


class Provider(Protocol):
    def entries(self, repo: str, branch: str, candidates: Sequence[Candidate]) -> dict[int, QueueEntry | None]:
        """Reads up to `BATCH_SIZE` pull requests that target `branch`.

        None means that the pull request has no entry. One that is left out keeps the entry it had.
        """
        ...
