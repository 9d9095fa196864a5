"""Prompts of the sample fleet's harnesses, and the hooks that wait for their decisions."""

from compass.accounts.models import Account
from compass.agent import prompts
from compass.approvals import services
from compass.approvals.schemas import NewApproval

_DIFF = """\
@@ -12,4 +12,4 @@
 [pgbouncer]
 pool_mode = transaction
-default_pool_size = 20
+default_pool_size = 60
 reserve_pool_size = 5
"""
_RESTART = "kubectl --context staging rollout restart statefulset/postgres-primary"
_PROMPTS = {
    "replicas": ("Bash", prompts.command(_RESTART, {"folder": "/src/replicas", "description": "Restart the primary"})),
    "pool-size": ("Edit", prompts.patch("/src/pool-size/deploy/pgbouncer.ini", _DIFF, {})),
}


def ask(agent: Account) -> None:
    """Opens the agent's prompt, if it has one."""
    if agent.handle in _PROMPTS:
        tool, content = _PROMPTS[agent.handle]
        new = {"key": _key(agent), "tool": tool, "dialog": "shown", "content": content}
        services.open_approval(agent, NewApproval.parse(new))


def keep_waiting() -> None:
    """A decided prompt is kept too, or the agent, which never goes on, would seem to wait in its terminal."""
    for agent in Account.objects.filter(handle__in=_PROMPTS):
        services.note_still_waiting(agent, _key(agent))


def _key(agent: Account) -> str:
    return f"{agent.pk:032x}"
