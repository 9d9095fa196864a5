"""The coding agents that Compass supports. Each has one module here, which holds all that is particular to it."""

from __future__ import annotations

import os
from importlib import import_module

from compass.agent.harnesses.base import Harness

# The registry. Each name is a module of this package that defines `HARNESS`.
NAMES = ("claude", "codex", "gemini", "omp", "opencode", "copilot")


def get(name: str) -> Harness:
    """Imports only that harness's module, so a hook does not get slower as harnesses are added."""
    if name not in NAMES:
        raise LookupError(f"The harnesses are {', '.join(NAMES)}.")
    harness: Harness = import_module(f"{__name__}.{name}").HARNESS
    return harness


def of_this_bridge() -> Harness | None:
    """The harness that started this `compass-agent mcp`, if its entry for the server names it."""
    name = os.environ.get("COMPASS_HARNESS", "")
    return get(name) if name in NAMES else None
