"""A period, cut at each local midnight."""

from bisect import bisect_right
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import pairwise

from compass.core.periods import Period


def midnight(day: date, zone: tzinfo) -> datetime:
    """Returns the day's first moment in UTC, where subtraction gives the time that really passed."""
    return datetime.combine(day, time(), zone).astimezone(UTC)


class Days:
    """A day is known by its place in `dates`. The first and last may be partial, and any may have 23 or 25 hours."""

    def __init__(self, since: datetime, until: datetime, zone: tzinfo) -> None:
        self.since, self.until = since, until
        self.dates: list[date] = []
        self.starts: list[datetime] = []
        day, start = since.astimezone(zone).date(), since
        while start < until:
            self.dates.append(day)
            self.starts.append(start)
            day += timedelta(days=1)
            start = midnight(day, zone)

    @property
    def period(self) -> Period:
        return Period(self.since, self.until)

    @property
    def ends(self) -> list[datetime]:
        return [*self.starts, self.until][1:]

    def place_of(self, moment: datetime) -> int:
        return bisect_right(self.starts, moment) - 1

    def seconds_of(self, first: int, last: int, count: int, starts: float, ends: float) -> dict[int, float]:
        """Shares out `count` intervals that begin on day `first` and end on day `last`.

        `starts` and `ends` are the sums of their ends' Unix times.
        """
        midnights = [start.timestamp() * count for start in self.starts[first + 1 : last + 1]]
        return {first + n: end - start for n, (start, end) in enumerate(pairwise([starts, *midnights, ends]))}
