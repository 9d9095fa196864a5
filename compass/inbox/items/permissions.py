"""`permission`: a prompt of an agent's harness. It is decided here if the agent shares it, and else in its terminal."""

from collections.abc import Iterator

from compass.accounts.presence import Presence, RunState
from compass.approvals import selectors
from compass.approvals.schemas import ApprovalKind, ApprovalState
from compass.core.fence import one_line
from compass.inbox.items.base import agent_item
from compass.inbox.items.scope import Scope
from compass.inbox.schemas import Action, Item, Kind

# A title goes into notifications and replies, so it says nothing of the prompt's content.
_TITLES: dict[str, str] = {
    ApprovalKind.COMMAND: "Run a command",
    ApprovalKind.CHANGE: "Change a file",
    ApprovalKind.PLAN: "Go ahead with a plan",
    ApprovalKind.QUESTIONS: "Answer its question",
}


def find(scope: Scope) -> Iterator[Item]:
    awaited = [] if scope.team else selectors.awaited(scope.viewer, scope.now)
    scope.include(approval.agent_id for approval in awaited)
    own = {agent.id: agent.handle for agent in scope.agents}
    for approval in awaited:
        if approval.state == ApprovalState.OPEN and approval.agent_id in own:
            yield approval_item(approval, own[approval.agent_id])
    # One that has just been decided counts too, since its agent has yet to report that it goes on.
    in_the_inbox = {approval.agent_id for approval in awaited}
    for agent in scope.agents:
        prompting = agent.run_state == RunState.PERMISSION and scope.presence[agent.handle] != Presence.OFFLINE
        if prompting and agent.id not in in_the_inbox:
            yield agent_item(agent, Kind.PERMISSION, "Waiting for permission in its terminal", agent.run_state_since)


def approval_item(approval: selectors.Awaited, handle: str) -> Item:
    return Item(
        id=f"{Kind.PERMISSION}-{approval.id}",
        kind=Kind.PERMISSION,
        agent=handle,
        title=_TITLES.get(approval.kind) or f"Use {one_line(approval.tool)}",
        since=approval.asked_at,
        approval_id=approval.id,
        actions=[Action.DECIDE],
    )
