"""A period, cut at each local midnight."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo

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
