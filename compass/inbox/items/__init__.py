"""The rules that make inbox items, one module for each cause. Items are not stored, and one cause makes one item.

docs/internals/pages.md says how to add a kind of item.
"""

from compass.accounts.presence import Presence
from compass.inbox.items import (
    asks,
    budgets,
    deadlocks,
    halts,
    mirrors,
    permissions,
    pull_requests,
    stale,
    stopped,
    unattended,
    waits,
    wake_loops,
)
from compass.inbox.items.base import Rule, Scope
from compass.inbox.schemas import Action, Item

RULES = [
    Rule(pull_requests.find, urgent=False),
    Rule(asks.find, urgent=True, dismissible=False),
    Rule(waits.find, urgent=True),
    Rule(permissions.find, urgent=True, dismissible=False),
    Rule(halts.find, urgent=True),
    Rule(stopped.find, urgent=True),
    Rule(deadlocks.find, urgent=True),
    Rule(wake_loops.find, urgent=True),
    Rule(unattended.find, urgent=False),
    Rule(stale.find, urgent=False),
    Rule(budgets.find, urgent=False),
    Rule(mirrors.find, urgent=False),
]
"""They run in this order, and each sees the items of those before it."""


def build(scope: Scope) -> list[Item]:
    """Returns the items of every rule, the longest wait first."""
    own = {agent.handle for agent in scope.agents if not scope.team}
    online = {handle for handle, presence in scope.presence.items() if presence != Presence.OFFLINE}
    for rule in RULES:
        for item in list(rule.find(scope)):
            item.agent_offline = bool(item.agent) and item.agent not in online
            item.urgent = rule.urgent and not item.cleared_at
            item.actions += _common_actions(rule, to_own_agent=item.agent in own)
            scope.found[item.id] = item
    return sorted(scope.found.values(), key=lambda item: (item.since, item.id))


def _common_actions(rule: Rule, *, to_own_agent: bool) -> list[Action]:
    """A reply goes to the agent's home channel, where only its owner may post."""
    offered = {Action.REPLY: to_own_agent, Action.SNOOZE: True, Action.DISMISS: rule.dismissible}
    return [action for action, is_offered in offered.items() if is_offered]
