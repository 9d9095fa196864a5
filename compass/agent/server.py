"""Requests to a Compass server. Redirects are not followed, so a token goes only to its own address."""

from __future__ import annotations

import json
from urllib.parse import urlsplit

from compass.agent import AgentError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Unavailable(AgentError):
    """No answer came, or none that Compass would give."""


class NotListening(Unavailable):
    """The connection was refused, so the request had no effect and is safe to repeat."""


class Refused(AgentError):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(f"{code}: {detail}")
        self.code, self.detail = code, detail


def tidy_url(text: str) -> str:
    """The server's base address, from that or from the address of its API or MCP endpoint."""
    url = text.strip().rstrip("/").removesuffix("/mcp").removesuffix("/api/v1")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
    except ValueError:
        usable = False
    if not usable:
        raise AgentError(f"{text!r} is not a server's address. It should look like http://127.0.0.1:8000.")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path}"


def tidy_token(text: str) -> str:
    token = text.strip()
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise AgentError("The token holds a space or a special character. Copy it again, on its own.")
    return token


class Server:
    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self.token = token

    def get(self, route: str) -> dict[str, Any]:
        return self.request("GET", f"/api/v1/{route}", None)

    def post(self, route: str, body: object, *, timeout: float = 10) -> dict[str, Any]:
        return self.request("POST", f"/api/v1/{route}", body, timeout=timeout)

    def request(
        self, method: str, path: str, body: object, *, timeout: float = 10, headers: dict[str, str] | None = None
    ) -> dict[str, Any]:
        content = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json", **(headers or {})}
        return self._decode(*self._send(method, path, content, headers, timeout))

    def download(self, path: str) -> bytes:
        """Fetches a file that needs no token."""
        status, content = self._send("GET", path, None, {}, timeout=60)
        if status != 200:
            raise Unavailable(f"{self.url} did not answer like Compass (HTTP {status}).")
        return content

    def _send(
        self, method: str, path: str, content: bytes | None, headers: dict[str, str], timeout: float
    ) -> tuple[int, bytes]:
        import http.client  # Half the cost of a hook, which one in an unconnected folder need not pay.

        from compass.agent.proxy import Proxy

        parts, proxy = urlsplit(self.url), Proxy.for_url(self.url)
        connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        connection, target = connect(proxy.address if proxy else parts.netloc, timeout=timeout), parts.path + path
        if proxy and parts.scheme == "https":
            connection.set_tunnel(parts.netloc, headers=proxy.headers)
        elif proxy:
            target, headers = self.url + path, {**headers, **proxy.headers}
        route = f"{self.url} through the proxy {proxy.address} ({proxy.variable})" if proxy else self.url
        try:
            connection.request(method, target, content, headers)
            response = connection.getresponse()
            status, answer = response.status, response.read()
        except ConnectionRefusedError as error:
            raise NotListening(
                f"Nothing is listening at {route}. Is {'it' if proxy else 'Compass'} running?"
            ) from error
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(f"No answer from {route}: {error}.") from error
        finally:
            connection.close()
        if proxy and status >= 400 and not answer.startswith(b"{"):
            raise Unavailable(f"No answer from {route}: HTTP {status}. To go without the proxy, set NO_PROXY.")
        return status, answer

    def _decode(self, status: int, content: bytes) -> dict[str, Any]:
        try:
            answer = {} if status == 204 else json.loads(content)
        except ValueError:
            answer = None
        if isinstance(answer, dict):
            if status < 300 or "jsonrpc" in answer:
                return answer
            if "code" in answer and "detail" in answer:
                raise Refused(answer["code"], answer["detail"])
        raise Unavailable(f"{self.url} did not answer like Compass (HTTP {status}).")
