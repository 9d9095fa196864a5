"""Records that an agent has stopped without its person's doing, and tells its parent if it had work in hand."""

from boards import summaries
from boards.history import services as history
from compass.accounts import status
from compass.accounts.models import Account
from compass.comms import notices
from compass.comms.models import NoticeKind


def record(agent: Account, reason: str, resume_command: str) -> None:
    """`reason` is in Compass's own words. The first one stands: a failed turn explains the exit that follows it."""
    if _is_stopped(agent):
        return
    status.set_stopped(agent, reason, resume_command)
    if not _is_stopped(agent):
        return
    history.record_stop(agent)
    if agent.parent:
        sentence = f"@{agent} has stopped with an active task, which compass_hand_over can give to another agent"
        notices.queue_event(agent.parent, NoticeKind.CHILD, sentence, text=reason, key=_key(agent))


def clear(agent: Account) -> None:
    """For an agent that has gone on, or has no work left. The caller holds its lock."""
    if agent.stopped_at:
        status.clear_stopped(agent)
        if agent.parent:
            notices.withdraw(agent.parent, _key(agent))


def _is_stopped(agent: Account) -> bool:
    return agent.stopped_at is not None and summaries.of(Account.objects.filter(pk=agent.pk))[0].is_stopped


def _key(agent: Account) -> str:
    return f"stopped {agent.pk}"
