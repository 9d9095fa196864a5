"""Clients for REST, MCP and the pages. They reach the ASGI application in this process, or a server by its address."""

import json
import time

import httpx2
from websockets.sync.client import connect

from tests.support import openapi
from tests.support.threads import run_async

IN_PROCESS = "http://127.0.0.1"


class Http:
    def __init__(self, token=None, url=IN_PROCESS):
        self.url = url
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.cookies = httpx2.Cookies()

    def request(self, method, path, **options):
        async def send():
            async with self._client() as client:
                response = await client.request(method, path, **options)
                self.cookies = client.cookies
                return response

        return run_async(send())

    def _client(self):
        from compass.asgi import application

        transport = httpx2.ASGITransport(application) if self.url == IN_PROCESS else None
        return httpx2.AsyncClient(
            transport=transport,
            base_url=self.url,
            headers=self.headers,
            cookies=self.cookies,
            timeout=40,
            trust_env=False,
            verify=False,  # Nothing here is https, and loading the certificates takes longer than a request.
        )


class Api(Http):
    """`api.get("roster", scope="all")` gives the JSON of a success. `api.refused(...)` gives that of an error."""

    def send(self, method, path, body=None, **options):
        if body is not None:
            options["content"] = json.dumps(body)
        response = self.request(method, f"/api/v1/{path}", **options)
        if self.url == IN_PROCESS:
            openapi.assert_documented(response)
        return response

    def succeeds(self, method, path, body=None, **options):
        response = self.send(method, path, body, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def refused(self, method, path, body=None, **options):
        response = self.send(method, path, body, **options)
        assert response.is_error, response.text
        assert response.status_code != 500, response.text
        return response.json()

    def get(self, path, **query):
        return self.succeeds("GET", path, params=query or None)

    def post(self, path, body=None, **options):
        return self.succeeds("POST", path, body, **options)

    def put(self, path, body):
        return self.succeeds("PUT", path, body)

    def patch(self, path, body):
        return self.succeeds("PATCH", path, body)

    def delete(self, path):
        return self.succeeds("DELETE", path)


class Tools(Http):
    """MCP as plain JSON-RPC. `tools.call(name, **arguments)` gives the text of a success."""

    def rpc(self, method, params=None):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
        return self.request("POST", "/mcp", content=json.dumps(message), headers=headers)

    def listed(self):
        return self.rpc("tools/list").json()["result"]["tools"]

    def result(self, tool, /, call_id=None, **arguments):
        meta = {"_meta": {"callId": call_id}} if call_id else {}
        result = self.rpc("tools/call", {"name": tool, "arguments": arguments, **meta}).json()["result"]
        (block,) = result["content"]
        return result.get("isError", False), block["text"]

    def call(self, tool, /, **arguments):
        failed, text = self.result(tool, **arguments)
        assert not failed, text
        return text

    def refused(self, tool, /, **arguments):
        failed, text = self.result(tool, **arguments)
        assert failed, text
        return text

    def call_with_official_client(self, tool, /, **arguments):
        import mcp  # Slow to import, and the process that starts pytest's workers would wait for it.
        from mcp.client.streamable_http import streamable_http_client

        async def call():
            async with (
                self._client() as http,
                mcp.Client(streamable_http_client(f"{self.url}/mcp", http_client=http)) as client,
            ):
                return await client.call_tool(tool, arguments)

        return run_async(call())


class Visitor(Http):
    """A signed-in person without a browser."""

    def get(self, path, **query):
        return self.request("GET", path, params=query or None)

    def post(self, path, form=None):
        return self.request("POST", path, data=form, headers={"X-CSRFToken": self.cookies["compass_csrf"]})


class Socket:
    """An open /ws/events that has been told `ready`."""

    MARK = "mark"
    """The type of an event that only tests send. `next` passes over it."""

    def __init__(self, url, **options):
        self.connection = connect(f"{url.replace('http', 'ws')}/ws/events", proxy=None, **options).__enter__()
        assert self.next() == {"type": "ready"}

    def next(self, timeout=20):
        while (event := json.loads(self.connection.recv(timeout)))["type"] == self.MARK:
            pass
        return event

    def skip_to(self, mark):
        while json.loads(self.connection.recv(20)).get("mark") != mark:
            pass

    def until(self, type, **fields):
        """Every event up to and including the first of that kind."""
        events = [self.next()]
        while not events[-1].items() >= {"type": type, **fields}.items():
            events.append(self.next())
        return events


def eventually(look, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return found
