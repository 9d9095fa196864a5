"""The viewer's time zone, which times.js leaves in a cookie."""

from datetime import datetime
from typing import TypeVar
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from django.http import HttpRequest
from django.utils import timezone

from compass.core.errors import InvalidArgument
from compass.core.periods import PeriodQuery, read_moment
from compass.core.rest import parse_query

COOKIE = "compass_tz"

Query = TypeVar("Query", bound=PeriodQuery)


def zone_of(request: HttpRequest) -> ZoneInfo:
    """UTC until the browser has said, or if it names a zone that the server does not know."""
    try:
        return PeriodQuery.parse({"tz": unquote(request.COOKIES.get(COOKIE, ""))}).zone
    except InvalidArgument:
        return ZoneInfo("UTC")


def parse_period(schema: type[Query], request: HttpRequest) -> Query:
    """Reads a page's address, in which dates are the viewer's unless it has a `tz`."""
    given = request.GET.copy()
    given["tz"] = given.get("tz") or zone_of(request).key
    return parse_query(schema, given)


def start_of_today(request: HttpRequest) -> datetime:
    return read_moment("today", timezone.now(), zone_of(request))
