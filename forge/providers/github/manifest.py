"""What Compass asks of GitHub when it has an App made. docs/guides/connect-github.md says what each part is for."""

import ipaddress
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode, urlsplit

from forge.providers.github.transport import ENTERPRISE_SERVER_PATH, web_url

PERMISSIONS = {
    "metadata": "read",
    "pull_requests": "write",
    "issues": "write",
    "checks": "read",
    "statuses": "read",
    "contents": "write",
    "actions": "read",
}
EVENTS = (
    "check_run",
    "check_suite",
    "issue_comment",
    "issues",
    "pull_request",
    "pull_request_review",
    "pull_request_review_thread",
    "push",
    "repository",
    "status",
)
"""Every App also gets the events about its installations. GitHub refuses a manifest that names those."""

LONGEST_NAME = 34
PRIVATE_DOMAINS = (".local", ".internal", ".lan", ".home.arpa")


def build(
    *, name: str, public: bool, home: str, made: str, installed: str, signed_in: Sequence[str], webhook: str | None
) -> dict[str, Any]:
    """`made`, `installed` and `signed_in` are where GitHub sends the browser after each of those steps."""
    manifest = {
        "name": name[:LONGEST_NAME].rstrip("- "),
        "description": "Shows pull requests and issues on the boards of coding agents.",
        "url": home,
        "public": public,
        "redirect_url": made,
        "setup_url": installed,
        "setup_on_update": True,
        "callback_urls": list(signed_in),
        "default_permissions": PERMISSIONS,
    }
    # GitHub refuses events without a webhook, and a webhook without an address, even one that is switched off.
    return manifest | ({"hook_attributes": {"url": webhook}, "default_events": EVENTS} if webhook else {})


def form_address(api_url: str, organisation: str, state: str) -> str:
    """Where the browser posts the manifest."""
    owner = f"/organizations/{organisation}" if organisation else ""
    return f"{web_url(api_url)}{owner}/settings/apps/new?{urlencode({'state': state})}"


def can_reach(api_url: str, address: str) -> bool:
    """Whether that GitHub could send webhooks to the address. An Enterprise Server may share a private network."""
    host, nearby = urlsplit(address).hostname or "", api_url.endswith(ENTERPRISE_SERVER_PATH)
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        if not host or f".{host}".endswith(".localhost"):
            return False
        return nearby or ("." in host and not host.endswith(PRIVATE_DOMAINS))
    return number.is_global or (nearby and not number.is_loopback)
