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

_UNIT = r"s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:(?:ee)?ks?)?"
_PART = rf"([0-9]{{1,6}}(?:\.[0-9]{{1,6}})?)\s*({_UNIT})"
_SPAN = re.compile(rf"(?:(?:last|past)\s+)?(?:{_PART}\s*)+(?:ago)?", re.IGNORECASE)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_MINUTES_OR_MONTHS = re.compile(r"[0-9]+\s*M")
_DAYS_BACK = {"today": 0, "yesterday": 1}
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{8}")
_NOT_QUITE_ISO = [
    (re.compile(r"^([0-9]{4})[/.]([0-9]{1,2})[/.]"), r"\1-\2-"),
    (re.compile(r"(?<=[-T ])([0-9])(?=[-T :]|$)"), r"0\1"),
    (re.compile(r" ?(UTC|GMT)$"), "Z"),
    # In an address, a `+` that was not escaped arrives as a space.
    (re.compile(r"(:[0-9]{2}(?:\.[0-9]+)?) ([0-9]{2}(:?[0-9]{2})?)$"), r"\1+\2"),
]
# PostgreSQL takes these names for fixed offsets, and would put an hour of each summer's day into the day before.
_WITH_SUMMER_TIME = {"cet": "Europe/Brussels", "met": "Europe/Brussels", "eet": "Europe/Athens", "wet": "Europe/Lisbon"}

EARLIEST, LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
"""For an open end, where a query needs a time."""


class Period(NamedTuple):
    """From `since`, up to but not including `until`. None is an open end."""

    since: datetime | None
    until: datetime | None

    def holds(self, field: str) -> Q:
        """Returns the condition that this column is within the period."""
        ends = {f"{field}__gte": self.since, f"{field}__lt": self.until}
        return Q(**{lookup: moment for lookup, moment in ends.items() if moment})

    def bounds(self) -> dict[str, datetime]:
        """`since` and `until` for a prepared query, which needs both."""
        return {"since": self.since or EARLIEST, "until": self.until or LATEST}


def read_moment(text: str, now: datetime, zone: tzinfo = UTC, *, end: bool = False) -> datetime:
    """Returns the moment in UTC, or raises `ValueError`. A date means its first moment, or with `end` its last."""
    text = text.strip()
    if _MINUTES_OR_MONTHS.fullmatch(text):
        raise ValueError(f"could mean minutes or months as {text[:60]!r}. Write minutes as 30m, and a month as 30d")
    try:
        moment = _moment(text, now, zone, end).astimezone(UTC)
    except (ValueError, OverflowError):
        examples = "a time such as 2026-03-02T09:30:00Z, a date such as 2026-03-02, or a span such as 90m, 12h or 7d"
        raise ValueError(f"should be {examples}, not {text[:60]!r}") from None
    if not 1970 <= moment.year < 9999:
        raise ValueError("should be between the years 1970 and 9998")
    return moment


def _moment(text: str, now: datetime, zone: tzinfo, end: bool) -> datetime:
    if text.lower() == "now":
        return now
    if _SPAN.fullmatch(text):
        parts = re.findall(_PART, text.lower())
        return now - sum((timedelta(**{_UNITS[unit[0]]: float(count)}) for count, unit in parts), timedelta())
    iso = text.upper()
    for form, replacement in _NOT_QUITE_ISO:
        iso = form.sub(replacement, iso)
    if text.lower() in _DAYS_BACK:
        day = now.astimezone(zone).date() - timedelta(days=_DAYS_BACK[text.lower()])
    elif _DATE.fullmatch(iso):
        day = date.fromisoformat(iso)
    else:
        moment = datetime.fromisoformat(iso)
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    return datetime.combine(day + timedelta(days=end), time(), zone)


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}} | _WITH_SUMMER_TIME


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
