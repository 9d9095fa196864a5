"""Posts, answers and withdraws asks. The asker's lock guards each of its asks."""

from typing import NamedTuple

from django.db.models import Q, TextField
from django.db.models.functions import Cast, Length

from asks import questions, selectors, waiting
from asks.models import OPEN, Ask
from asks.schemas import NewAnswers, NewAsk
from asks.signals import ask_changed
from compass.accounts import channels, direct_channels, status
from compass.accounts.models import Account, Channel
from compass.accounts.services import lock_caller
from compass.comms import notices
from compass.comms import services as comms
from compass.comms.blocks import AnswerBlock, AskBlock, AskState
from compass.comms.models import NoticeKind
from compass.comms.schemas import DEFAULT_TOPIC, topic_key
from compass.core import events
from compass.core.errors import Conflict, PermissionDenied, ResourceExhausted
from forge.selectors import read_ref
from mirroring import services as mirroring

MOST_OPEN = 50
MOST_OPEN_CHARACTERS = 500_000
"""In all of an agent's open asks, which the inbox shows in full. The longest ask has two thirds of this."""


class Posted(NamedTuple):
    ask: Ask
    repeat: bool


def post_ask(agent: Account, new: NewAsk) -> Ask:
    return post_or_find(agent, new).ask


def post_or_find(agent: Account, new: NewAsk) -> Posted:
    """Posts the ask, unless the agent has the very same one open: in the same place, with the same ref and words."""
    block = AskBlock(ref=str(read_ref(new.ref)) if new.ref else None, questions=questions.with_ids(new.questions))
    lock_caller(agent)
    channel = direct_channels.destination(agent, channel=new.channel, to=new.to)
    if to := direct_channels.other_agent(channel, agent) if channel.direct else None:
        block.to = to.handle
    if same := _open_already(agent, channel, new.topic, block):
        return Posted(same, repeat=True)
    _require_room(agent, block)
    message = comms.post_ask(agent, channel, new.topic, block)
    header = questions.subject(block.questions[0])
    ask = Ask.objects.create(message=message, agent=agent, to=to, header=header, ref=block.ref or "")
    if ask.ref:
        mirroring.mirror_new_ask(message, ask.ref)
    return Posted(_publish_and_reload(ask, agent), repeat=False)


def answer_ask(account: Account, ask_id: int, new: NewAnswers) -> Ask:
    ask = selectors.access_ask(account, ask_id)
    if account.pk in (ask.agent_id, ask.message.author_id):
        raise PermissionDenied("You cannot answer your own ask. Withdraw it instead.")
    if not selectors.may_answer(account, ask):
        channels.require_poster(account, ask.message.channel)
    _lock_while_open(ask)
    answers = questions.match_answers(AskBlock.model_validate(ask.message.ask).questions, new.answers)
    block = AnswerBlock(ask_id=ask.pk, ref=ask.ref or None, answers=answers)
    reply = comms.post_answer(account, ask.message, block, ask.agent)
    ask.state, ask.answer, ask.answered_at = AskState.ANSWERED, reply, reply.posted_at
    ask.save()
    mirroring.follow_ask(ask.message, reply)
    return _publish_and_reload(ask, account)


def answer_as_recipient(agent: Account, ask_id: int, new: NewAnswers) -> Ask:
    """Answers an ask that was sent to this agent, and no other: a model must not make a decision left to people."""
    ask = selectors.access_ask(agent, ask_id)
    if agent.pk not in (ask.to_id, ask.agent_id):
        raise PermissionDenied(f"Ask {ask.pk} is meant for people. You can answer only asks that were sent to you.")
    return answer_ask(agent, ask_id, new)


def withdraw_ask(account: Account, ask_id: int) -> Ask:
    """For the asker or its owner, even after the asker has left the channel: it would otherwise wait for ever."""
    own = Ask.objects.filter(Q(agent=account) | Q(agent__owner=account), pk=ask_id)
    if (ask := selectors.with_message(own).first()) is None:
        asker = selectors.access_ask(account, ask_id).agent
        raise PermissionDenied(f"Only @{asker} or its owner can withdraw this ask.")
    _lock_while_open(ask)
    comms.set_ask_state(ask.message, AskState.WITHDRAWN)
    ask.state, ask.withdrawn_by = AskState.WITHDRAWN, account
    ask.save()
    mirroring.follow_ask(ask.message, None)
    sentence = f"@{account} withdrew your ask {ask.pk}, so it will get no answer"
    key = waiting.topic(ask.pk)
    notices.queue_event(ask.agent, NoticeKind.ASK_WITHDRAWN, sentence, by=account, text=ask.header, key=key)
    return _publish_and_reload(ask, account)


def _open_already(agent: Account, channel: Channel, topic: str, block: AskBlock) -> Ask | None:
    same = Ask.objects.filter(OPEN, agent=agent, ref=block.ref or "").filter(
        message__channel=channel,
        message__topic__key=topic_key(topic or DEFAULT_TOPIC),
        message__ask__questions=block.model_dump(mode="json")["questions"],
    )
    return selectors.with_message(same).first() if agent.has_open_ask else None


def _require_room(agent: Account, block: AskBlock) -> None:
    oldest_first = Ask.objects.filter(OPEN, agent=agent).order_by("pk")
    lengths = dict(oldest_first.values_list("pk", Length(Cast("message__ask", TextField())))[:MOST_OPEN])
    if len(lengths) >= MOST_OPEN:
        limit = f"An agent can have {MOST_OPEN} asks open"
    elif lengths and sum(lengths.values()) + len(block.model_dump_json()) > MOST_OPEN_CHARACTERS:
        limit = f"An agent's open asks can have {MOST_OPEN_CHARACTERS:,} characters in all"
    else:
        return
    raise ResourceExhausted(
        f"{limit}, so this one was not posted. Wait for an answer, or withdraw those that you no longer need. "
        f"Your oldest: {', '.join(map(str, list(lengths)[:5]))}.",
        retry_after=60,
    )


def _lock_while_open(ask: Ask) -> None:
    """Takes the asker's lock, and raises `Conflict` if the ask is no longer open."""
    status.lock(ask.agent)
    state, asker_id = Ask.objects.values_list("state", "agent").get(pk=ask.pk)
    if state != AskState.OPEN:
        raise Conflict(f"Ask {ask.pk} is already {state}.")
    if asker_id != ask.agent_id:  # It was handed over while this call waited for the lock.
        ask.agent = Account.objects.get(pk=asker_id)
        _lock_while_open(ask)


def _publish_and_reload(ask: Ask, by: Account) -> Ask:
    agent = ask.agent
    if ask.to is not None and ask.state != AskState.OPEN:
        notices.mark_read(ask.to, [ask.pk])  # It need not be woken for a question that is settled.
    status.asks_changed(agent, has_open_ask=Ask.objects.filter(OPEN, agent=agent).exists())
    status.announce_refresh(agent)
    ask_changed.send(Ask, ask=ask, by=by)
    events.wake(waiting.topic(ask.pk))
    return selectors.with_message(Ask.objects.all()).get(pk=ask.pk)
