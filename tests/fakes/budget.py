"""An hourly rate budget."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tests.fakes.clock import this_second


@dataclass
class Budget:
    limit: int
    used: int = 0
    resets_at: datetime = field(default_factory=lambda: this_second() + timedelta(hours=1))

    @property
    def remaining(self) -> int:
        return max(0, self.limit - self.used)

    def spend(self, points: int) -> bool:
        """False, and nothing is spent, when the budget has run out."""
        if this_second() >= self.resets_at:
            self.used, self.resets_at = 0, this_second() + timedelta(hours=1)
        if not self.remaining:
            return False
        self.used += points
        return True

    def exhaust(self, seconds: int = 60) -> None:
        self.used, self.resets_at = self.limit, this_second() + timedelta(seconds=seconds)
