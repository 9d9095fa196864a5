from datetime import UTC, datetime

import pytest

from compass.core.errors import InvalidArgument
from compass.core.periods import PeriodQuery

NOW = datetime(2026, 3, 30, 1, 0, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "tz", "since", "until"),
    [
        ("7d", "UTC", "03-23 01:00", "03-23 01:00"),
        (" 90 Minutes ago", "Asia/Tokyo", "03-29 23:30", "03-29 23:30"),
        ("2W", "UTC", "03-16 01:00", "03-16 01:00"),
        ("last 2 hrs", "UTC", "03-29 23:00", "03-29 23:00"),
        ("1d 1.5h 60s", "UTC", "03-28 23:29", "03-28 23:29"),
        ("Now", "Asia/Tokyo", "03-30 01:00", "03-30 01:00"),
        ("2026/3/2", "UTC", "03-02 00:00", "03-03 00:00"),
        ("20260302", "UTC", "03-02 00:00", "03-03 00:00"),
        ("2026-3-2 9:30 utc", "Asia/Tokyo", "03-02 09:30", "03-02 09:30"),
        ("2026-03-02T09:30 02", "UTC", "03-02 07:30", "03-02 07:30"),
        ("2026-03-02", "UTC", "03-02 00:00", "03-03 00:00"),
        ("2026-03-29", "europe/berlin", "03-28 23:00", "03-29 22:00"),  # The clocks go forward, so it has 23 hours.
        ("Today", "America/New York", "03-29 04:00", "03-30 04:00"),
        ("yesterday", "UTC", "03-29 00:00", "03-30 00:00"),
        ("2026-03-02t09:30:00z", "Asia/Tokyo", "03-02 09:30", "03-02 09:30"),
        ("2026-03-02 09:30", "Asia/Tokyo", "03-02 00:30", "03-02 00:30"),
        ("2026-03-02T09:30:00.5 02:00", "UTC", "03-02 07:30", "03-02 07:30"),
    ],
)
def test_a_period_is_read_as_people_write_it(text, tz, since, until):
    period = PeriodQuery.parse({"since": text, "until": text, "tz": tz}).period(NOW)
    assert [f"{end:%m-%d %H:%M}" for end in period] == [since, until]


@pytest.mark.parametrize(
    ("given", "field"),
    [
        *(({"since": text}, "since") for text in ("7", "-7d", "7 months", "2026-02-30", "999999w", "0001-01-01")),
        *(({"since": text}, "since") for text in ("3M", "3mo", "5ms", "2/3/2026", "last week")),
        ({"until": "9999-12-31"}, "until"),
        ({"since": "1d", "until": "2d"}, "until"),
        ({"tz": "../etc/passwd"}, "tz"),
    ],
)
def test_what_is_no_period_is_refused_by_its_field(given, field):
    with pytest.raises(InvalidArgument, match=f"^{field} "):
        PeriodQuery.parse(given)
