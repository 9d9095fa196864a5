"""Reads the `since` and `until` of a query: a time, a date, or a span such as `7d`."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cache
from typing import Annotated, NamedTuple, Self
from zoneinfo import ZoneInfo, available_timezones

from django.db.models import Q
from django.utils import timezone
from pydantic import AfterValidator, Field, model_validator

from compass.core.schemas import Input, problem

_SPAN = re.compile(r"([0-9]{1,6})\s*(m|mins?|minutes?|h|hours?|d|days?|w|weeks?)(\s+ago)?", re.IGNORECASE)
_UNITS = {"m": timedelta(minutes=1), "h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_DAYS_BACK = {"today": 0, "yesterday": 1}
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
# In an address, a `+` that was not escaped arrives as a space.
_LOST_PLUS = re.compile(r"(:[0-9]{2}(?:\.[0-9]+)?) ([0-9]{2}:?[0-9]{2})$")


class Period(NamedTuple):
    """From `since`, up to but not including `until`. None is an open end."""

    since: datetime | None
    until: datetime | None

    def holds(self, field: str) -> Q:
        """Returns the condition that this column is within the period."""
        ends = {f"{field}__gte": self.since, f"{field}__lt": self.until}
        return Q(**{lookup: moment for lookup, moment in ends.items() if moment})


def read_moment(text: str, now: datetime, zone: tzinfo = UTC, *, end: bool = False) -> datetime:
    """Returns the moment in UTC, or raises `ValueError`. A date means its first moment, or with `end` its last."""
    text = text.strip()
    try:
        moment = _moment(text, now, zone, end).astimezone(UTC)
    except (ValueError, OverflowError):
        examples = "a time such as 2026-03-02T09:30:00Z, a date such as 2026-03-02, or a span such as 90m, 12h or 7d"
        raise ValueError(f"should be {examples}, not {text[:60]!r}") from None
    if not 1970 <= moment.year < 9999:
        raise ValueError("should be between the years 1970 and 9998")
    return moment


def _moment(text: str, now: datetime, zone: tzinfo, end: bool) -> datetime:
    if span := _SPAN.fullmatch(text):
        return now - int(span[1]) * _UNITS[span[2][0].lower()]
    if text.lower() in _DAYS_BACK:
        day = now.astimezone(zone).date() - timedelta(days=_DAYS_BACK[text.lower()])
    elif _DATE.fullmatch(text):
        day = date.fromisoformat(text)
    else:
        moment = datetime.fromisoformat(_LOST_PLUS.sub(r"\1+\2", text.upper()))
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    return datetime.combine(day + timedelta(days=end), time(), zone)


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def _known_zone(name: str) -> str:
    if known := _zones().get(name.lower().replace(" ", "_")):
        return known
    raise ValueError(f"should be a time zone such as Europe/Berlin, not {name[:60]!r}")


TimeZone = Annotated[str, Field(max_length=64), AfterValidator(_known_zone)]


class PeriodQuery(Input):
    """The base of a query over a period. A subclass may give `since` another default."""

    since: str = Field("", max_length=64)
    """A time, a date, `today`, `yesterday`, or a span back from now such as `90m`, `12h`, `7d` or `2w`."""
    until: str = Field("", max_length=64)
    """In the same forms. A time is left out of the period, and a date is included whole."""
    tz: TimeZone = "UTC"
    """The time zone of dates, and of times without an offset."""

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.tz)

    def period(self, now: datetime | None = None) -> Period:
        now, ends = now or timezone.now(), list[datetime | None]()
        for field, text in (("since", self.since), ("until", self.until)):
            try:
                ends.append(read_moment(text, now, self.zone, end=field == "until") if text else None)
            except ValueError as error:
                raise problem(field, str(error)) from None
        return Period(*ends)

    @model_validator(mode="after")
    def _is_a_period(self) -> Self:
        since, until = self.period()
        if since and until and until < since:
            raise problem("until", "is before since. A span counts back from now, so since takes the longer one")
        return self
