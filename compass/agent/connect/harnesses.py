"""What each harness needs in its user's settings."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from compass.agent import pyz, wait
from compass.agent.connect.edits import Edit, Entry, JsonEntries, OwnFile, TomlTable

SERVER_NAME = "compass"
HOOK_TIMEOUT_SECONDS = 3  # The most that Codex allows at a session's end. The hook gives up well before.
_VARIABLES = ["COMPASS_URL", "COMPASS_TOKEN", "COMPASS_AGENT"]


class Harness(NamedTuple):
    title: str
    edits: Callable[[Path], list[Edit]]  # Given the path of the program to run.
    next_step: str


def _claude(program: Path) -> list[Edit]:
    folder = _folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude")
    hook = _hook(program, "hook claude", HOOK_TIMEOUT_SECONDS)
    waker = {**_hook(program, "wait claude", wait.LIFETIME_SECONDS), "async": True, "asyncRewake": True}
    events = ["SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Notification"]
    events += ["SubagentStart", "SubagentStop", "StopFailure", "SessionEnd"]
    entries = [
        *(_on(event, hook) for event in events),
        # Every other tool is counted when it ends, which halves the cost of a call.
        _on("PreToolUse", hook, matcher=f"Agent|Task|mcp__{SERVER_NAME}__compass_update_board"),
        _on("Stop", hook, waker),
        Entry(("permissions", "allow"), None, f"mcp__{SERVER_NAME}__*"),
    ]
    servers = _folder("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"
    return [
        JsonEntries(servers, "the MCP server", [_server(program, type="stdio")]),
        JsonEntries(folder / "settings.json", "the hooks and permission for the tools", entries),
        _skill(folder),
    ]


def _codex(program: Path) -> list[Edit]:
    folder = _folder("CODEX_HOME", Path.home() / ".codex")
    hook = _hook(program, "hook codex", HOOK_TIMEOUT_SECONDS)
    events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse"]
    events += ["SubagentStart", "SubagentStop", "Stop", "Interrupt", "SessionEnd"]
    server = {
        "command": str(program),
        "args": ["mcp"],
        "env_vars": _VARIABLES,
        "default_tools_approval_mode": "approve",
    }
    return [
        TomlTable(folder / "config.toml", "the MCP server (pre-approved)", ("mcp_servers", SERVER_NAME), server),
        JsonEntries(folder / "hooks.json", "the hooks", [_on(event, hook) for event in events]),
        _skill(folder),
    ]


def _gemini(program: Path) -> list[Edit]:
    folder = _folder("GEMINI_CLI_HOME", Path.home()) / ".gemini"
    hook = {"name": SERVER_NAME, **_hook(program, "hook gemini", HOOK_TIMEOUT_SECONDS * 1000)}
    events = ["SessionStart", "BeforeAgent", "Notification", "AfterTool", "AfterAgent", "SessionEnd"]
    entries = [
        # Gemini withholds variables that look secret from a server, unless they are named.
        _server(program, env={"COMPASS_TOKEN": "$COMPASS_TOKEN"}, trust=True),
        *(_on(event, hook) for event in events),
        _on("BeforeTool", hook, matcher="invoke_agent"),
    ]
    return [
        JsonEntries(folder / "settings.json", "the hooks and the MCP server (pre-approved)", entries),
        _skill(folder),
    ]


def _omp(program: Path) -> list[Edit]:
    folder = _folder("PI_CODING_AGENT_DIR", Path.home() / ".omp/agent")
    extension = pyz.bundled("omp_extension.js").replace('"compass-agent"', json.dumps(str(program)), 1)
    return [
        JsonEntries(folder / "mcp.json", "the MCP server", [_server(program, type="stdio")]),
        OwnFile(folder / "extensions/compass.js", "the extension", extension),
        _skill(folder),
    ]


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def _server(program: Path, **options: Any) -> Entry:
    return Entry(("mcpServers",), SERVER_NAME, {"command": str(program), "args": ["mcp"], **options})


def _hook(program: Path, arguments: str, timeout: int) -> dict[str, Any]:
    return {"type": "command", "command": f"{shlex.quote(str(program))} {arguments}", "timeout": timeout}


def _on(event: str, *hooks: dict[str, Any], **options: str) -> Entry:
    return Entry(("hooks", event), None, {**options, "hooks": list(hooks)})


def _skill(folder: Path) -> Edit:
    return OwnFile(folder / "skills/compass/SKILL.md", "the skill", pyz.bundled("SKILL.md"))


BY_NAME = {
    "claude": Harness("Claude Code", _claude, "Start a new Claude Code conversation."),
    "codex": Harness("Codex", _codex, "Start Codex and approve the new hooks with /hooks. Until then it skips them."),
    "gemini": Harness("Gemini CLI", _gemini, "Start Gemini CLI and trust the folder. Elsewhere it runs no MCP server."),
    "omp": Harness("oh-my-pi", _omp, "Start a new oh-my-pi session."),
}
