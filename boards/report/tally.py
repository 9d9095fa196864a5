"""Adds up the figures of one row of a report."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import ceil
from statistics import median
from typing import Any

from boards.report.schemas import Waited
from boards.usage.schemas import Spent
from boards.usage.selectors import Sums, added


@dataclass
class Tally:
    finished: int = 0
    merged: int = 0
    seconds_to_merge: list[float] = field(default_factory=list)
    waited: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    usage: list[Sums] = field(default_factory=list)

    @property
    def spent(self) -> Spent | None:
        return Spent(**added(self.usage)) if self.usage else None

    @property
    def p90_seconds_to_merge(self) -> int | None:
        times = sorted(self.seconds_to_merge)
        return round(times[ceil(len(times) * 0.9) - 1]) if times else None

    def results(self) -> dict[str, Any]:
        """Returns the fields of `Results`."""
        return {
            "finished": self.finished,
            "merged": self.merged,
            "median_seconds_to_merge": round(median(self.seconds_to_merge)) if self.seconds_to_merge else None,
            "spent": self.spent,
        }

    def figures(self) -> dict[str, Any]:
        """Returns the fields of `Figures`."""
        waited = Waited(**{party: round(seconds) for party, seconds in self.waited.items()})
        return self.results() | {"waited_seconds": waited}
