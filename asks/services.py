"""Posts, answers and withdraws asks. The asker's lock guards each of its asks."""

from django.db.models import Q

from asks import questions, selectors, waiting
from asks.models import OPEN, Ask
from asks.schemas import NewAnswers, NewAsk
from compass.accounts import channels, status
from compass.accounts.models import Account
from compass.accounts.services import require_agent
from compass.comms import services as comms
from compass.comms.blocks import AnswerBlock, AskBlock, AskState
from compass.core import events
from compass.core.errors import Conflict, PermissionDenied
from forge.selectors import read_ref
from mirroring import services as mirroring


def post_ask(agent: Account, new: NewAsk) -> Ask:
    require_agent(agent)
    channel = channels.access_channel(agent, new.channel, "channel")
    block = AskBlock(ref=str(read_ref(new.ref)) if new.ref else None, questions=questions.with_ids(new.questions))
    status.lock(agent)
    message = comms.post_ask(agent, channel, new.topic, block)
    header = questions.subject(block.questions[0])
    ask = Ask.objects.create(message=message, agent=agent, header=header, ref=block.ref or "")
    if ask.ref:
        mirroring.mirror_new_ask(message, ask.ref)
    return _publish_and_reload(ask)


def answer_ask(account: Account, ask_id: int, new: NewAnswers) -> Ask:
    ask = selectors.access_ask(account, ask_id)
    if ask.agent_id == account.pk:
        raise PermissionDenied("You cannot answer your own ask. Withdraw it instead.")
    channels.require_poster(account, ask.message.channel)
    _lock_while_open(ask)
    answers = questions.match_answers(AskBlock.model_validate(ask.message.ask).questions, new.answers)
    reply = comms.post_answer(account, ask.message, AnswerBlock(ask_id=ask.pk, ref=ask.ref or None, answers=answers))
    ask.state, ask.answer, ask.answered_at = AskState.ANSWERED, reply, reply.posted_at
    ask.save()
    mirroring.follow_ask(ask.message, reply)
    return _publish_and_reload(ask)


def withdraw_ask(account: Account, ask_id: int) -> Ask:
    """For the asker or its owner, even after the asker has left the channel: it would otherwise wait for ever."""
    own = Ask.objects.filter(Q(agent=account) | Q(agent__owner=account), pk=ask_id)
    if (ask := selectors.in_detail(own).first()) is None:
        asker = selectors.access_ask(account, ask_id).message.author
        raise PermissionDenied(f"Only @{asker} or its owner can withdraw this ask.")
    _lock_while_open(ask)
    comms.set_ask_state(ask.message, AskState.WITHDRAWN)
    ask.state, ask.withdrawn_by = AskState.WITHDRAWN, account
    ask.save()
    mirroring.follow_ask(ask.message, None)
    return _publish_and_reload(ask)


def _lock_while_open(ask: Ask) -> None:
    """Takes the asker's lock, and raises `Conflict` if the ask is no longer open."""
    status.lock(ask.message.author)
    if (state := Ask.objects.values_list("state", flat=True).get(pk=ask.pk)) != AskState.OPEN:
        raise Conflict(f"Ask {ask.pk} is already {state}.")


def _publish_and_reload(ask: Ask) -> Ask:
    agent = ask.message.author
    status.asks_changed(agent, has_open_ask=Ask.objects.filter(OPEN, agent=agent).exists())
    status.announce_refresh(agent)
    events.wake(waiting.topic(ask.pk))
    return selectors.in_detail(Ask.objects.all()).get(pk=ask.pk)
