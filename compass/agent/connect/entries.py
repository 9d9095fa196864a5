"""Builds the entries that several harnesses have in their settings: the MCP server, hooks and the skill."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import Any

from compass.agent import pyz, wait
from compass.agent.connect.edits import Edit, Entry, OwnFile

SERVER_NAME = "compass"
HOOK_TIMEOUT_SECONDS = 3  # The most that Codex allows at a session's end. The hook gives up well before.
WAIT_TIMEOUT_SECONDS = wait.LIFETIME_SECONDS


def folder(variable: str, default: Path) -> Path:
    """A harness's settings folder, which an environment variable may move."""
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def server(program: Path, **options: Any) -> Entry:
    return Entry(("mcpServers",), SERVER_NAME, {"command": str(program), "args": ["mcp"], **options})


def hook(program: Path, arguments: str, timeout: int) -> dict[str, Any]:
    return {"type": "command", "command": f"{shlex.quote(str(program))} {arguments}", "timeout": timeout}


def on(event: str, *hooks: dict[str, Any], **options: str) -> Entry:
    """Runs the hooks at an event."""
    return Entry(("hooks", event), None, {**options, "hooks": list(hooks)})


def skill(settings_folder: Path) -> Edit:
    return OwnFile(settings_folder / "skills/compass/SKILL.md", "the skill", pyz.bundled("SKILL.md"))
