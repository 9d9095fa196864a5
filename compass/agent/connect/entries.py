"""Builds the entries that several harnesses have in their settings: the MCP server, hooks and the skill."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from compass.agent import proxy, pyz, wait
from compass.agent.connect.edits import Edit, Entry, OwnFile
from compass.agent.connect.program import IN_SHELL

SERVER_NAME = "compass"
SERVER_COMMAND = {"command": "/bin/sh", "args": ["-c", f"exec {IN_SHELL} mcp"]}
SERVER_VARIABLES = [
    *("COMPASS_URL", "COMPASS_TOKEN", "COMPASS_AGENT", "COMPASS_PARENT"),
    *(*proxy.VARIABLES, "SSL_CERT_FILE", "SSL_CERT_DIR"),
]
HOOK_TIMEOUT_SECONDS = 3  # The most that Codex allows at a session's end. The hook gives up well before.


class Location:
    """Where a harness keeps its settings, given some environment variables."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self.moved_by: dict[str, str] = {}  # The variables that mattered, which are enough to find the files again.

    def folder(self, variable: str, default: Path) -> Path:
        if not self._variables.get(variable):
            return default
        folder = Path(self._variables[variable]).expanduser().absolute()
        self.moved_by[variable] = str(folder)
        return folder


def server(**options: Any) -> Entry:
    return Entry(("mcpServers",), SERVER_NAME, {**SERVER_COMMAND, **options})


def hook(harness: str, timeout: int = HOOK_TIMEOUT_SECONDS) -> dict[str, Any]:
    """Runs `compass-agent hook`, and succeeds even where the copy is damaged or was never installed.

    A harness may refuse a tool whose hook has failed, and synced settings also reach machines that are not connected.
    """
    return {"type": "command", "command": f"{IN_SHELL} hook {harness} 2>/dev/null || true", "timeout": timeout}


def waiter(harness: str) -> dict[str, Any]:
    """Runs `compass-agent wait`, but only if the copy is able to start.

    Exit status 2 wakes Claude Code, and a shell or Python also exits with 2 when it cannot read its script. A damaged
    copy would therefore start a new turn at the end of every turn.
    """
    command = f"if {IN_SHELL} --help >/dev/null 2>&1; then exec {IN_SHELL} wait {harness}; fi"
    return {"type": "command", "command": command, "timeout": wait.LIFETIME_SECONDS}


def approval(harness: str) -> dict[str, Any]:
    """Runs `compass-agent approval`, which returns at once in a repository that does not share its approvals."""
    command = f"{IN_SHELL} approval {harness} 2>/dev/null || true"
    return {"type": "command", "command": command, "timeout": wait.LIFETIME_SECONDS}


def on(event: str, *hooks: dict[str, Any], **options: str) -> Entry:
    """Runs the hooks at an event."""
    return Entry(("hooks", event), None, {**options, "hooks": list(hooks)})


def skill(settings_folder: Path) -> Edit:
    return OwnFile(settings_folder / "skills/compass/SKILL.md", "the skill", pyz.bundled("SKILL.md"))
