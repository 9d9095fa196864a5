"""The rules that make inbox items, one module for each cause. Items are not stored, and one cause makes one item.

docs/internals/pages.md says how to add a kind of item.
"""

from operator import attrgetter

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
from compass.inbox.items.base import Rule
from compass.inbox.items.scope import Scope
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
    for rule in RULES:
        items = list(rule.find(scope))
        scope.include(handles=(item.agent for item in items if item.agent))
        _complete(items, rule, scope)
        scope.found |= {item.id: item for item in items}
    return sorted(scope.found.values(), key=attrgetter("since", "id"))


def _complete(items: list[Item], rule: Rule, scope: Scope) -> None:
    """Sets what all kinds have. A reply goes to the agent's home channel, where only its owner may post."""
    own = {agent.handle for agent in scope.agents} if items and not scope.team else set()
    to_others = [Action.SNOOZE, Action.DISMISS] if rule.dismissible else [Action.SNOOZE]
    to_own, offline = [Action.REPLY, *to_others], Presence.OFFLINE
    for item in items:
        item.actions.extend(to_own if item.agent in own else to_others)
        if item.agent and scope.presence.get(item.agent, offline) == offline:
            item.agent_offline = True
        if rule.urgent and not item.cleared_at:
            item.urgent = True
