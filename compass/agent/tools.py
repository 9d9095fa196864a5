"""The MCP tools from a shell."""

from __future__ import annotations

import json
import sys
from typing import Any

from compass.agent import AgentError, identity
from compass.agent.server import Server

PROTOCOL_VERSION = "2025-06-18"
TIMEOUT_SECONDS = 120


def exchange(server: Server, message: dict[str, Any], version: str = PROTOCOL_VERSION) -> dict[str, Any]:
    """Sends one JSON-RPC request. The server keeps no session, so none has to be opened first."""
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": version}
    return server.request("POST", "/mcp", message, timeout=TIMEOUT_SECONDS, headers=headers)


def show() -> None:
    for tool in _ask("tools/list", {})["tools"]:
        schema = tool["inputSchema"]
        fields = (name if name in schema.get("required", ()) else f"{name}?" for name in schema.get("properties", ()))
        print(f"{tool['name']}({', '.join(fields)})\n    {' '.join(tool['description'].split())}")


def call(tool: str, arguments: str) -> int:
    try:
        decoded = json.loads(sys.stdin.buffer.read() if arguments == "-" else arguments)
    except ValueError as error:
        raise AgentError(f"The arguments are not JSON: {error}.") from error
    if not isinstance(decoded, dict):
        raise AgentError("""The arguments must be a JSON object, such as '{"focus": "store"}'.""")
    result = _ask("tools/call", {"name": tool, "arguments": decoded})
    failed = bool(result.get("isError"))
    for block in result["content"]:
        print(block["text"], file=sys.stderr if failed else sys.stdout)
    return int(failed)


def _ask(method: str, params: dict[str, Any]) -> Any:
    answer = exchange(identity.require().server(), {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    if "error" in answer:
        raise AgentError(answer["error"]["message"])
    return answer["result"]
