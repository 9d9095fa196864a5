"""The viewer's time zone, which times.js leaves in a cookie."""

from datetime import datetime
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from django.http import HttpRequest
from django.utils import timezone

from compass.core.errors import InvalidArgument
from compass.core.periods import PeriodQuery, read_moment

COOKIE = "compass_tz"


def zone_of(request: HttpRequest) -> ZoneInfo:
    """UTC until the browser has said, or if it names a zone that the server does not know."""
    try:
        return PeriodQuery.parse({"tz": unquote(request.COOKIES.get(COOKIE, ""))}).zone
    except InvalidArgument:
        return ZoneInfo("UTC")


def start_of_today(request: HttpRequest) -> datetime:
    return read_moment("today", timezone.now(), zone_of(request))
