"""Holds a request until there is a notice to wake an agent with."""

from compass.accounts.models import Account
from compass.accounts.waiting import wait_as
from compass.comms import notices, wake_guard
from compass.harness import wording
from compass.harness.freshness import Phase
from compass.harness.models import Conversation
from compass.harness.schemas import Wait, Waited


async def next_notices(agent: Account, wait: Wait) -> Waited:
    return await wait_as(agent, notices.topic(agent), lambda: _look(agent, wait), wait.seconds) or Waited()


def _look(agent: Account, wait: Wait) -> Waited | None:
    if wait.harness:
        found = Conversation.objects.filter(agent=agent, harness=wait.harness, session_id=wait.session_id).first()
        phase = found.progress.phase if found else Phase.IDLE
        if phase is Phase.ENDED:
            return Waited(ended=True)
        if phase is not Phase.IDLE:
            return None  # Its hooks will bring the notice.
    delivery = notices.undelivered(agent)
    if delivery is None or not wake_guard.may_wake(agent, delivery.ids):
        return None
    return Waited(text=wording.marked(delivery.text), notices=delivery.ids)
