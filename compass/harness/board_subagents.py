"""Shows a conversation's subagents on its agent's board, through automatic patches."""

from boards import storage
from boards.inputs import Patch, SubagentPatch, TaskPatch
from boards.patching import SUBAGENTS_KEY
from boards.schemas import SubagentStatus
from boards.services import patch_board
from compass.accounts.models import Account
from compass.harness.events import SubagentChange
from compass.harness.models import Conversation
from compass.harness.subagents import Subagent


def record(agent: Account, conversation: Conversation, change: SubagentChange) -> None:
    """The caller holds the agent's lock, and saves the conversation."""
    board = storage.load(agent.pk)
    before = conversation.ledger
    conversation.ledger = after = before.record(change, focus=board.focus)
    keys = {task.key for task in board.tasks}
    for subagent in after.changed_since(before):
        # The agent may have removed the task since. What still runs stays in sight, and the rest went with the task.
        key = subagent.task if subagent.task in keys else SUBAGENTS_KEY
        entry = _entry(conversation, subagent)
        shown = any(each.id == entry.id for task in board.tasks if task.key == key for each in task.subagents)
        if shown or subagent.status == "running":
            patch_board(agent, Patch(automatic=True, tasks=[TaskPatch(key=key, subagents=[entry])]))


def _entry(conversation: Conversation, subagent: Subagent) -> SubagentPatch:
    return SubagentPatch(
        id=f"{conversation.pk}/{subagent.id}"[:128],  # Some harnesses number subagents afresh in each conversation.
        agent=subagent.agent[:64],
        description=subagent.description,
        status=SubagentStatus(subagent.status),
    )
