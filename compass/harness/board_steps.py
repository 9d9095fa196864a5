"""Shows a conversation's to-do list on its agent's board, through automatic patches."""

from boards import storage
from boards.inputs import Patch, StepPatch, TaskPatch
from boards.services import patch_board
from compass.accounts.models import Account
from compass.harness.models import Conversation
from compass.harness.schemas import HookReport


def record(agent: Account, conversation: Conversation, report: HookReport) -> None:
    """Puts a changed list under the focus task, or keeps it until the board has one.

    The caller holds the agent's lock, and saves the conversation.
    """
    if report.steps is not None and report.steps_revision > conversation.steps_revision:
        conversation.steps_revision = report.steps_revision
        conversation.unshown_steps = [step.model_dump(mode="json") for step in report.steps]
    if conversation.unshown_steps is None:
        return
    steps, board = [StepPatch(**step) for step in conversation.unshown_steps], storage.load(agent.pk)
    if steps and board.focus is None:
        return
    edits = {board.focus: steps} if steps and board.focus else {}
    # A list that goes on under a new focus leaves its old task. After a new list, that task keeps its own.
    titles = {step.title for step in steps}
    for task in board.tasks:
        if task.key == conversation.steps_task and (not steps or titles & {step.title for step in task.steps}):
            edits.setdefault(task.key, [])
    patch_board(agent, Patch(automatic=True, tasks=[TaskPatch(key=key, steps=each) for key, each in edits.items()]))
    conversation.steps_task, conversation.unshown_steps = board.focus or "", None
