"""Runs one tool call."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from compass.accounts import idempotency, status
from compass.accounts.models import Account
from compass.accounts.tool_registry import FOOTERS, TOOLS, Call, Repeats, Result, Tool
from compass.agent import harnesses
from compass.core.errors import NotFound
from compass.core.fence import quoted
from compass.core.flat_schema import flat_schema, without_limits
from compass.core.schemas import Input
from compass.core.threads import Deferred, run_in_tenant
from compass.mcp.arguments import tidy

_CALL_ID_KEYS = [key for name in harnesses.NAMES if (key := harnesses.get(name).call_id_key)]


@cache
def input_schema(tool: Tool) -> dict[str, Any]:
    return without_limits(flat_schema(tool.schema))


async def call_tool(agent: Account, name: str, arguments: dict[str, Any], meta: Mapping[str, Any]) -> str:
    call = Call(agent, next((str(meta[key]) for key in _CALL_ID_KEYS if meta.get(key)), None))
    writes = name in TOOLS and not TOOLS[name].read_only
    result = await run_in_tenant(agent.tenant_id, lambda: _start(call, name, arguments), writes=writes)
    if isinstance(result, Deferred):
        text = await result.finish()
        return await run_in_tenant(agent.tenant_id, lambda: _with_footers(agent, text))
    return result


def _start(call: Call, name: str, arguments: dict[str, Any]) -> Result:
    if (tool := TOOLS.get(name)) is None or not tool.offered():
        names = ", ".join(tool.name for tool in TOOLS.values() if tool.offered())
        raise NotFound(f"There is no tool {quoted(name[:80])}. The tools are: {names}.")
    parsed = tool.schema.parse(tidy(arguments, input_schema(tool)))
    status.seen(call.agent)
    result = tool.run(call, parsed) if tool.repeats == Repeats.NEVER else _run_once(tool, call, parsed)
    return result if isinstance(result, Deferred) else _with_footers(call.agent, result)


def _run_once(tool: Tool, call: Call, parsed: Input) -> str:
    arguments = idempotency.fingerprint(tool.name, parsed.model_dump(mode="json"))
    content = arguments if tool.repeats == Repeats.SAME_ARGUMENTS else None
    text, repeat = idempotency.once_for_tool_call(
        call.agent, call.id, arguments, content, lambda: str(tool.run(call, parsed))
    )
    return f"This repeats an earlier call, so nothing new was done. {text}" if repeat else text


def _with_footers(agent: Account, text: str) -> str:
    return "\n\n".join(filter(None, [text, *(footer(agent) for footer in FOOTERS)]))
