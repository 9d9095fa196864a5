"""`compass-agent`, the command that runs beside a coding agent.

It needs only Python 3.9 and the standard library. It starts for every tool call, so the modules that `hook` imports
stay clear of `typing`, `dataclasses`, `argparse` and `subprocess`, which together cost more than the call itself.
"""

import os

# All hook text starts with this, so that a harness's echo of it can be told from a person's prompt.
MARK = "[Compass]"


class AgentError(Exception):
    """The message is one line that names the cause and, where there is one, the fix."""


def setting(name: str) -> str:
    """An environment variable's value, or "" where it is not set."""
    value = os.environ.get(name, "").strip()
    # Gemini hands an MCP server the reference itself when the variable that it names is unset.
    return "" if value == f"${name}" else value
