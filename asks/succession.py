"""What becomes of an agent's open asks when it hands over its work, or is retired."""

from collections.abc import Collection

from asks import services
from asks.models import OPEN, Ask
from compass.accounts import status
from compass.accounts.models import Account
from compass.comms import services as comms
from compass.comms.models import NoticeKind
from mirroring import services as mirroring


def hand_over(agent: Account, successor: Account, refs: Collection[str] | None) -> list[Ask]:
    """Gives the successor the agent's asks about these refs, or all of them, and returns those that it gave.

    They are the open ones, and those whose answer the agent has not heard. The caller holds both agents' locks.
    """
    asks = Ask.objects.filter(agent=agent).select_related("message__channel", "message__topic").order_by("pk")
    if refs is not None:
        asks = asks.filter(ref__in=refs)
    for ask in asks.filter(OPEN, to=successor):  # It would be asking itself.
        services.withdraw_ask(agent, ask.pk)
    unheard = agent.notices.filter(kind=NoticeKind.ANSWER)
    answered = asks.filter(answer__in=unheard.values("message")).exclude(answer__author=successor)
    given = [*asks.filter(OPEN), *answered]
    if not given:
        return []
    unheard.filter(message__in=[ask.answer_id for ask in given if ask.answer_id]).update(agent=successor)
    ids = [ask.pk for ask in given]
    Ask.objects.filter(pk__in=ids).update(agent=successor)
    mirroring.hand_over(ids, successor)
    for ask in given:
        comms.announce_change(ask.message)
    for each in (agent, successor):
        status.asks_changed(each, has_open_ask=Ask.objects.filter(OPEN, agent=each).exists())
    return given


def withdraw_open_asks(agent: Account, **_: object) -> None:
    """Receives `agent_retired`. Nobody would read their answers."""
    assert agent.owner is not None
    for ask_id in Ask.objects.filter(OPEN, agent=agent).order_by("pk").values_list("pk", flat=True):
        services.withdraw_ask(agent.owner, ask_id)
