"""`compass-agent`, the command that runs beside a coding agent.

It needs only Python 3.9 and the standard library. It starts for every tool call, so the modules that `hook` imports
stay clear of `typing`, `dataclasses`, `argparse` and `subprocess`, which together cost more than the call itself.
"""

# All hook text starts with this, so that a harness's echo of it can be told from a person's prompt.
MARK = "[Compass]"


class AgentError(Exception):
    """The message is one line that names the cause and, where there is one, the fix."""
