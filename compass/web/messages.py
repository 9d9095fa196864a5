"""Messages and asks as pages draw them, and answering an ask."""

from collections.abc import Collection, Sequence
from typing import Any

from django.http import HttpRequest

from asks import selectors, services
from asks.schemas import AskOut, NewAnswers
from compass.accounts.models import Account
from compass.comms.blocks import AskState
from compass.comms.schemas import MessageOut
from compass.core.errors import InvalidArgument
from compass.web import pages
from compass.web.frame import Frame
from mirroring.models import State

Post = dict[str, Any]


def drawn(user: Account, frame: Frame, messages: Sequence[MessageOut]) -> list[Post]:
    asks = asks_by_id(user, frame, [message.id for message in messages if message.ask])
    return [{**dict(message), **asks.get(message.id, {})} for message in messages]


def asks_by_id(user: Account, frame: Frame, ids: Collection[int]) -> dict[int, Post]:
    answerable = {item.ask_id for item in frame.inbox}
    own = {member.handle for member in frame.members if member.owner_id == user.pk}
    return {
        ask.id: _post(ask, answerable=ask.id in answerable, own=ask.agent in own)
        for ask in selectors.by_message(user, ids).values()
    }


def _post(ask: AskOut, *, answerable: bool, own: bool) -> Post:
    chosen = {answer.question: answer.options for answer in ask.answers or []}
    mirrored = ask.mirror is not None and ask.mirror.state != State.REFUSED
    return {
        "id": ask.id,
        "ask": ask,
        "questions": [(question, chosen.get(question.id, [])) for question in ask.questions],
        "mirror": ask.mirror,
        "answerable": answerable,
        "withdrawable": own and ask.state == AskState.OPEN,
        "publishes": answerable and mirrored,
        # An answer that an agent gave may be waiting for another click.
        "mirrorable": not mirrored or bool(ask.answered_by_agent),
    }


@pages.action
def answer(request: HttpRequest, user: Account, ask_id: int) -> None:
    questions = selectors.describe(selectors.access_ask(user, ask_id)).questions
    answers = [
        {
            "question": question.id,
            "options": request.POST.getlist(f"options-{n}"),
            "text": request.POST.get(f"text-{n}"),
        }
        for n, question in enumerate(questions)
    ]
    new = NewAnswers.parse({"answers": answers})
    if not any(each.options or each.text for each in new.answers):  # One stray Enter must not skip a whole ask.
        raise InvalidArgument("Pick an option, or write an answer.")
    services.answer_ask(user, ask_id, new)


@pages.action
def withdraw(request: HttpRequest, user: Account, ask_id: int) -> None:
    services.withdraw_ask(user, ask_id)
