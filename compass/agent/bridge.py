"""An MCP server on stdin and stdout that passes requests on to Compass, so that no harness has to hold a token."""

from __future__ import annotations

import json
import queue
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from compass.agent import AgentError, conversations, harnesses, identity, processes, tools
from compass.agent.connect.program import IN_SHELL
from compass.agent.server import NotListening, Refused, Unavailable

PARSE_ERROR = -32700
METHOD_NOT_FOUND = -32601
RESTART_SECONDS = 8  # How long a tool call waits for a server that is not listening.
START_SECONDS = 4  # For each of the two requests that a harness waits for at its start. Codex allows 10 s in all.
RETRY_SECONDS = 0.5
WATCH_SECONDS = 2

# The methods that are passed on, each with a field that its result must have.
_RESULTS = {"initialize": ("protocolVersion", str), "tools/list": ("tools", list), "tools/call": ("content", list)}
_NOT_CONNECTED = "failed_precondition: This folder is not connected to Compass."

# The bridge has no tools in a folder that is not connected, or while Compass is away. A harness that rejects an empty
# server is offered this prompt, which costs no tokens until the person uses it.
_STATUS_REQUEST = {"type": "text", "text": f"Run `{IN_SHELL} status` and tell me what it says."}
_PROMPT_RESULTS: dict[str, dict[str, Any]] = {
    "prompts/list": {"prompts": [{"name": "compass-status", "description": "Check the connection to Compass"}]},
    "prompts/get": {"messages": [{"role": "user", "content": _STATUS_REQUEST}]},
}


def run() -> None:
    bridge = _Bridge(identity.find(Path.cwd()))
    if bridge.seat:
        processes.watch_parent()
    for line in sys.stdin.buffer:
        if line.strip():
            threading.Thread(target=bridge.handle, args=(line,)).start()


class _Bridge:
    def __init__(self, seat: identity.Seat | None) -> None:
        self.seat = seat
        self.version = tools.PROTOCOL_VERSION
        harness = harnesses.of_this_bridge()
        self._offers_prompt = bool(harness and harness.rejects_empty_server)
        self._capabilities = {"tools": {"listChanged": True}, **({"prompts": {}} if self._offers_prompt else {})}
        self._writing = threading.Lock()
        self._watching = threading.Lock()

    def handle(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except ValueError:
            message = None
        if not isinstance(message, dict):
            self._send({"id": None, "error": {"code": PARSE_ERROR, "message": "Expected one JSON object on a line."}})
        elif "id" in message and "method" in message:  # A server without sessions has no use for notifications.
            answer = self._answer(message)
            if message["method"] == "initialize" and "result" in answer:
                answer["result"]["capabilities"] = self._capabilities
            self._send({**answer, "id": message["id"]})

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        method = request["method"]
        if method == "ping":
            return {"result": {}}
        if self._offers_prompt and method in _PROMPT_RESULTS:
            return {"result": _PROMPT_RESULTS[method]}
        if method not in _RESULTS:
            # A client that probes with `server/discover` takes this as the cue to use `initialize`.
            return {"error": {"code": METHOD_NOT_FOUND, "message": f"Compass has no method {method}."}}
        try:
            if method == "tools/call":
                self.seat = conversations.caller((request.get("params") or {}).get("_meta") or {}) or self.seat
            if self.seat is None:
                return {"result": _without_server(request, _NOT_CONNECTED)}
            answer = (self._call if method == "tools/call" else self._start)(self.seat, request)
        except (AgentError, OSError) as error:
            print(f"compass-agent: {error}", file=sys.stderr)
            may_pass = isinstance(error, (Unavailable, identity.NotEnrolled))
            if method == "tools/list" and may_pass and self._watching.acquire(blocking=False):
                threading.Thread(target=self._announce_return, args=(self.seat,), daemon=True).start()
            reason = str(error) if isinstance(error, Refused) else f"unavailable: {error}"
            return {"result": _without_server(request, reason)}
        if method == "initialize" and "result" in answer:
            self.version = answer["result"]["protocolVersion"]
        return answer

    def _start(self, seat: identity.Seat, request: dict[str, Any]) -> dict[str, Any]:
        """Bounds the whole request, with the enrolment before it, which a socket's time-out would not."""
        outcomes: queue.SimpleQueue[dict[str, Any] | Exception] = queue.SimpleQueue()

        def attempt() -> None:
            try:
                outcomes.put(self._forward(seat, request))
            except (AgentError, OSError) as error:
                outcomes.put(error)

        threading.Thread(target=attempt, daemon=True).start()
        try:
            outcome = outcomes.get(timeout=START_SECONDS)
        except queue.Empty:
            outcome = Unavailable(f"{seat.url} did not answer in time.")
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _call(self, seat: identity.Seat, request: dict[str, Any]) -> dict[str, Any]:
        give_up_at = time.monotonic() + RESTART_SECONDS
        while True:
            try:
                return self._forward(seat, request)
            except NotListening:
                if time.monotonic() >= give_up_at:
                    raise
                time.sleep(RETRY_SECONDS)

    def _forward(self, seat: identity.Seat, request: dict[str, Any]) -> dict[str, Any]:
        answer = tools.exchange(seat.server(), request, self.version)
        field, kind = _RESULTS[request["method"]]
        result = answer.get("result")
        is_error = "jsonrpc" in answer and isinstance(answer.get("error"), dict)
        if is_error or (isinstance(result, dict) and isinstance(result.get(field), kind)):
            return answer
        raise Unavailable(f"{seat.url} did not answer like Compass.")

    def _announce_return(self, seat: identity.Seat) -> None:
        """A harness lists tools once. If Compass was away just then, tell the harness when to ask again."""
        while True:
            time.sleep(WATCH_SECONDS)
            with suppress(AgentError):
                self._forward(seat, {"jsonrpc": "2.0", "id": 0, "method": "tools/list", "params": {}})
                break
        self._watching.release()
        self._send({"method": "notifications/tools/list_changed"})

    def _send(self, message: dict[str, Any]) -> None:
        with self._writing, suppress(BrokenPipeError):
            print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def _without_server(request: dict[str, Any], reason: str) -> dict[str, Any]:
    """A server with no tools, since a harness drops one that fails to start and complains in every conversation."""
    if request["method"] == "initialize":
        return {
            "protocolVersion": request.get("params", {}).get("protocolVersion", tools.PROTOCOL_VERSION),
            "serverInfo": {"name": "compass", "version": "0"},
        }
    if request["method"] == "tools/list":
        return {"tools": []}
    return {"content": [{"type": "text", "text": reason}], "isError": True}
