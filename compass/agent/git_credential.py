"""`git-credential-compass`: gets git a short-lived token for one repository, and never stores it."""

from __future__ import annotations

import sys
from urllib.parse import urlsplit

from compass.agent import AgentError, identity

ROUTE = "forge/git-credentials"
_DEFAULT_PORTS = {"https": 443, "http": 80}


def main() -> int:
    if len(sys.argv) != 2 or sys.argv[1] not in ("get", "store", "erase"):
        print("usage: git-credential-compass get|store|erase", file=sys.stderr)
        return 2
    request = _read_request()
    if sys.argv[1] == "get" and request.get("path"):
        try:
            sys.stdout.write(_credentials(request))
        except (AgentError, OSError, ValueError, LookupError, TypeError) as error:
            # Otherwise git would go on to other helpers or a prompt, and the agent might act as a person.
            print("quit=1")
            print(f"git-credential-compass: {error}", file=sys.stderr)
    return 0


def _read_request() -> dict[str, str]:
    request = {}
    for line in sys.stdin:
        key, _, value = line.rstrip("\r\n").partition("=")
        if not key:
            break
        request[key] = value
    return request


def _credentials(request: dict[str, str]) -> str:
    server = identity.require().server()
    wanted = {key: request.get(key, "") for key in ("protocol", "host", "path")}
    if _origin(f"{wanted['protocol']}://{wanted['host']}") != _origin(server.get(ROUTE)["url"]):
        return ""
    granted = server.post(ROUTE, wanted, timeout=30)
    if not (granted["username"] + granted["password"]).isprintable():
        raise AgentError("The server's credentials hold a line break or another control character.")
    return f"username={granted['username']}\npassword={granted['password']}\n"


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme)
