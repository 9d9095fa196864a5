"""Asks, as a viewer reads them. Each selector is one query."""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta

from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery, TextField, Value, Window
from django.db.models.functions import Coalesce, NullIf, RowNumber
from django.utils import timezone

from asks.models import OPEN, Ask
from asks.schemas import AskOut, AskPage, AskQuery, AskSummary, WaitingAsk
from compass.accounts import channels
from compass.accounts.models import Account
from compass.comms.blocks import AnswerBlock, AskBlock
from compass.core import paging
from compass.core.errors import NotFound
from forge import grants
from forge.models import Issue, PullRequest
from mirroring import selectors as mirrors

MOST_ON_A_BOARD = 20
ANSWERED_STAY = timedelta(hours=24)


def readable(viewer: Account) -> QuerySet[Ask]:
    return Ask.objects.filter(message__channel__in=channels.readable(viewer))


def access_ask(viewer: Account, ask_id: int) -> Ask:
    if ask := in_detail(readable(viewer)).filter(pk=ask_id).first():
        return ask
    raise NotFound(f"There is no ask {ask_id} that you can read.")


def in_detail(asks: QuerySet[Ask]) -> QuerySet[Ask]:
    """With what `describe` needs."""
    return asks.select_related(
        "message__channel", "message__topic", "message__author", "message__mirror", "answer__author"
    )


def ask_page(viewer: Account, query: AskQuery) -> AskPage:
    """Newest first."""
    rows = in_detail(readable(viewer)).order_by("-pk")
    if query.state:
        rows = rows.filter(state=query.state)
    if query.cursor:
        rows = rows.filter(pk__lt=paging.read_cursor(query.cursor, int))
    page, cursor = paging.split(list(rows[: query.size + 1]), query.size, lambda ask: ask.pk)
    return AskPage(results=[describe(ask) for ask in page], next=cursor)


def by_message(viewer: Account, message_ids: Collection[int]) -> dict[int, AskOut]:
    """The asks among a page of messages."""
    return {ask.pk: describe(ask) for ask in in_detail(readable(viewer)).filter(pk__in=message_ids)}


def answerable(account: Account) -> QuerySet[Ask]:
    """The open asks that wait on this account. Nobody would hear the answer to a retired agent's."""
    asks = Ask.objects.filter(OPEN, message__channel__in=channels.postable(account), agent__retired_at=None)
    return asks.exclude(agent=account)


def waiting_on(account: Account) -> list[WaitingAsk]:
    """`answerable`, oldest first."""
    pull_requests = grants.readable(account, PullRequest.objects.filter(names__ref=OuterRef("ref")))
    issues = grants.readable(account, Issue.objects.filter(names__ref=OuterRef("ref")))
    state = Coalesce(Subquery(pull_requests.values("forge_state")), Subquery(issues.values("forge_state")))
    asks = in_detail(answerable(account)).annotate(ref_state=state).order_by("pk")
    return [WaitingAsk(**dict(describe(ask)), ref_state=ask.ref_state) for ask in asks]


def open_counts(viewer: Account) -> dict[int, int]:
    """By agent id. An agent with none is left out."""
    return dict(readable(viewer).filter(OPEN).values_list("agent").annotate(Count("pk")))


def on_boards(viewer: Account, agent_ids: Collection[int]) -> defaultdict[int, list[AskSummary]]:
    """By agent id: the open asks, then those answered within a day, each newest first."""
    shown = readable(viewer).filter(OPEN | Q(answered_at__gt=timezone.now() - ANSWERED_STAY), agent__in=agent_ids)
    answered = Q(answered_at__isnull=False)
    place = Window(RowNumber(), partition_by="agent", order_by=["answered", "-pk"])
    placed = shown.annotate(answered=answered).annotate(place=place).filter(place__lte=MOST_ON_A_BOARD)
    rows = placed.order_by("place").values(
        "agent",
        "message_id",
        "header",
        "ref",
        "answered",
        channel=F("message__channel__name"),
        posted_at=F("message__posted_at"),
        mirror_state=F("message__mirror__state"),
        mirror_url=NullIf("message__mirror__url", Value(""), output_field=TextField()),
    )
    boards = defaultdict(list)
    for row in rows:
        boards[row["agent"]].append(
            AskSummary.model_validate({**row, "id": row["message_id"], "ref": row["ref"] or None})
        )
    return boards


def describe(ask: Ask) -> AskOut:
    asked, answer = ask.message, ask.answer
    mirror = mirrors.describe(asked.mirror) if hasattr(asked, "mirror") else None
    return AskOut(
        id=ask.pk,
        state=ask.state,
        agent=asked.author.handle,
        channel=asked.channel.name,
        topic=asked.topic.name,
        message_id=asked.pk,
        header=ask.header,
        ref=ask.ref or None,
        questions=AskBlock.model_validate(asked.ask).questions,
        posted_at=asked.posted_at,
        answers=AnswerBlock.model_validate(answer.answer).answers if answer else None,
        answered_by=answer.author.handle if answer else None,
        answered_by_agent=answer.author.is_agent if answer else None,
        answered_at=ask.answered_at,
        mirror_state=mirror.state if mirror else None,
        mirror_url=mirror.url if mirror else None,
        mirror=mirror,
    )
