"""The protocol: lists the apps' tools and calls them."""

import importlib.metadata
from typing import Any

from django.utils.module_loading import autodiscover_modules
from django.utils.text import Truncator
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from compass.accounts.tool_registry import TOOLS, Tool
from compass.core.errors import explain
from compass.core.threads import run_in_tenant
from compass.mcp.calls import call_tool, input_schema

LONGEST_ERROR = 4000
"""An error may quote an argument, or a forge."""

INSTRUCTIONS = (
    "Compass is the status board that your operator and peer agents read. Keep yours true with compass_update_board: "
    "one task for each primary issue, with its PRs in refs. Write context only; Compass knows PR and issue state. "
    "Set a halt when you end a turn, and clear it when you resume. Write refs in full (ENG-12, owner/repo#12), never a "
    "bare #12. Ask with comms_post_ask, with ref when it concerns an issue or PR; the answer is brought to you. "
    "Read peers with compass_roster, compass_tree and compass_boards. Where forge_* tools are listed, they are your "
    "way to issues and PRs. For a diff, fetch pull/N/head. Report a stale check, and do not run it again."
)


def make_server() -> Server[Any]:
    autodiscover_modules("tools")
    return Server(
        "compass",
        version=importlib.metadata.version("compass-board"),
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
    )


async def _list_tools(context: ServerRequestContext[Any, Any], params: object) -> types.ListToolsResult:
    agent = _scope(context)["agent"]
    offered = await run_in_tenant(agent.tenant_id, lambda: [tool for tool in TOOLS.values() if tool.offered()])
    return types.ListToolsResult(tools=[_describe(tool) for tool in sorted(offered, key=lambda tool: tool.name)])


async def _call_tool(
    context: ServerRequestContext[Any, Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    scope, failed = _scope(context), False
    try:
        text = await call_tool(scope["agent"], params.name, scope["arguments"], context.meta or {})
    except Exception as exception:
        error = explain(exception)
        text, failed = f"{error.code}: {Truncator(error.detail).chars(LONGEST_ERROR)}", True
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)


def _scope(context: ServerRequestContext[Any, Any]) -> Any:
    """What `compass.mcp.views` found out about the request."""
    assert context.request is not None
    return context.request.scope


def _describe(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.read_only, destructive_hint=None if tool.read_only else False)
    # Claude Code makes the model search for a tool before using it. That suits only the forge tools, which are many.
    meta = None if tool.name.startswith("forge_") else {"anthropic/alwaysLoad": True}
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=input_schema(tool), annotations=hints, _meta=meta
    )
