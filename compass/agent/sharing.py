"""What a person may choose to send beyond names and ids. The choice is kept on their machine, for each repository."""

from __future__ import annotations

from compass.agent import AgentError

# The values of `connect --share`, with what each one sends. `connect`, `status` and the connect page show these words.
CHOICES = {
    "steps": "the title and state of each item on the agent's own to-do list",
    "approvals": "the command, change, plan or question of each permission prompt, for only you to decide in the inbox",
    "usage": "how many tokens each model used and when, from the harness's own record, and none of its text",
    "files": "the repository-relative paths that the worktree has changed, and none of their content",
}


def parse(text: str) -> list[str]:
    """`all` becomes today's choices, so that a later version's are not turned on without the person."""
    words = set(text.lower().replace(",", " ").split())
    if words == {"none"}:
        return []
    if not words or not words <= {*CHOICES, "all"}:
        raise AgentError(f"--share takes any of {', '.join(CHOICES)}, or else all or none. {text!r} is not that.")
    return [name for name in CHOICES if words & {name, "all"}]


def describe(shared: list[str]) -> list[str]:
    """One line for each thing that is shared."""
    lines = [f"{name}: {sends}" for name, sends in CHOICES.items() if name in shared]
    return lines or [f"only event names, ids and the branch. `connect --share` can add {', '.join(CHOICES)}"]
