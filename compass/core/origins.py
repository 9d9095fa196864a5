"""Checks the Host and Origin of websockets, which no Django middleware sees, and the Origin of MCP requests."""

from collections.abc import Mapping

from django.conf import settings
from django.http.request import split_domain_port, validate_host

from compass.core.errors import InvalidArgument, PermissionDenied
from compass.core.handler import Scope

UNKNOWN_HOST = "Compass does not serve this host name. Set COMPASS_PUBLIC_URL, or add it to COMPASS_ALLOWED_HOSTS."


def headers_of(scope: Scope) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}


def check_host(headers: Mapping[str, str]) -> None:
    if not validate_host(split_domain_port(headers.get("host", ""))[0], settings.ALLOWED_HOSTS):
        raise InvalidArgument(UNKNOWN_HOST)


def check_origin(headers: Mapping[str, str]) -> None:
    """The port counts: a page on another port of this host is sent the same cookies."""
    origin, host = headers.get("origin", "").lower(), headers.get("host", "").lower()
    if origin not in (f"http://{host}", f"https://{host}", settings.PUBLIC_URL):
        raise PermissionDenied("Only Compass's own pages may connect from a browser.")
