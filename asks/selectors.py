"""Reads asks for a viewer. The number of queries does not grow with the number of asks."""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db.models import Case, Count, F, Q, QuerySet, TextField, Value, When, Window
from django.db.models.functions import NullIf, RowNumber
from django.utils import timezone

from asks.models import OPEN, Ask
from asks.schemas import AskOut, AskPage, AskQuery, AskSummary, PostedAsk, WaitingAsk
from compass.accounts import channels
from compass.accounts.models import Account
from compass.accounts.selectors import ANY_VIEWER, shared_with
from compass.comms import addressing
from compass.comms.blocks import AnswerBlock, AskBlock
from compass.core import paging, prepared
from compass.core.errors import NotFound
from forge.selectors import rows_by_ref
from mirroring import selectors as mirrors

MOST_ON_A_BOARD = 20
ANSWERED_STAY = timedelta(hours=24)
LEFT_TO_THE_AGENT = timedelta(minutes=30)
"""How long an ask to another agent stays out of people's inboxes."""


def readable(viewer: Account) -> QuerySet[Ask]:
    """Returns the asks in channels that the viewer reads, and its own wherever they are."""
    return Ask.objects.filter(Q(agent=viewer.pk) | _in_readable_channel(viewer))


def answerable(viewer: Account) -> QuerySet[Ask]:
    """Returns the asks, in any state, that the viewer has the right to answer."""
    return Ask.objects.filter(_as_member(viewer) | _as_teammate(viewer)).exclude(agent=viewer.pk)


def may_answer(viewer: Account, ask: Ask) -> bool:
    return bool(_answerable(viewer=viewer.pk, ask=ask.pk))


@prepared.Query
def _answerable() -> QuerySet[Ask, Any]:
    return answerable(ANY_VIEWER).filter(pk=prepared.Parameter("ask")).values_list("pk")


def _as_member(viewer: Account) -> Q:
    return channels.among(channels.postable(viewer), "message__channel")


def _as_teammate(viewer: Account) -> Q:
    return Q(agent__owner__in=shared_with(viewer)) & _in_readable_channel(viewer)


def _in_readable_channel(viewer: Account) -> Q:
    return channels.among(channels.readable(viewer), "message__channel")


def access_ask(viewer: Account, ask_id: int) -> Ask:
    if state_for(viewer, ask_id) and (ask := with_message(Ask.objects.filter(pk=ask_id)).first()):
        return ask
    raise NotFound(f"There is no ask {ask_id} that you can read.")


def state_for(viewer: Account, ask_id: int) -> str | None:
    """Returns None unless the viewer may read the ask. Each waiting agent calls it every few seconds."""
    return next((state for (state,) in _state(viewer=viewer.pk, ask=ask_id)), None)


@prepared.Query
def _state() -> QuerySet[Ask, Any]:
    return readable(ANY_VIEWER).filter(pk=prepared.Parameter("ask")).values_list("state")


def with_message(asks: QuerySet[Ask]) -> QuerySet[Ask]:
    """For one ask. Planning the other joins of `in_detail` takes longer than reading the few rows that they find."""
    return asks.select_related("message__channel", "message__topic", "message__author", "message__mirror", "agent")


def in_detail(asks: QuerySet[Ask]) -> QuerySet[Ask]:
    """Joins the rows that `describe` needs."""
    return with_message(asks).select_related("answer__author", "withdrawn_by", "to")


def ask_page(viewer: Account, query: AskQuery) -> AskPage:
    """Returns a page of the asks that the viewer can read, newest first."""
    rows = in_detail(readable(viewer)).order_by("-pk")
    if query.state:
        rows = rows.filter(state=query.state)
    if query.cursor:
        rows = rows.filter(pk__lt=paging.read_cursor(query.cursor, int))
    page, cursor = paging.split(list(rows[: query.size + 1]), query.size, lambda ask: ask.pk)
    return AskPage(results=[describe(ask) for ask in page], next=cursor)


def by_message(viewer: Account, message_ids: Collection[int]) -> dict[int, AskOut]:
    """Returns the asks among these messages, by id."""
    if not message_ids:
        return {}  # The usual case for kept asks, and building the query takes longer than running it.
    return {ask.pk: describe(ask) for ask in in_detail(readable(viewer)).filter(pk__in=message_ids)}


def waiting_on(account: Account, *, team: bool = False) -> list[WaitingAsk]:
    """Returns the open asks for this account's inbox, oldest first: with `team`, those that it answers as a teammate.

    An ask to an agent comes to both agents' owners once that agent has let it lie, or is retired or dormant.
    """
    query = _waiting_on_teammate if team else _waiting_on_member
    rows = query(viewer=account.pk, overdue=timezone.now() - LEFT_TO_THE_AGENT)
    asks = [WaitingAsk(*row)._replace(to=to) for *row, to in rows]
    if not (refs := {ask.ref for ask in asks if ask.ref}):
        return asks
    states = {ref: row.forge_state for ref, row in rows_by_ref(refs, viewer=account).items()}
    return [ask._replace(ref_state=states.get(ask.ref or "")) for ask in asks]


@prepared.Query
def _waiting_on_member() -> QuerySet[Ask, Any]:
    return _waiting(_as_member(ANY_VIEWER))


@prepared.Query
def _waiting_on_teammate() -> QuerySet[Ask, Any]:
    return _waiting(_as_teammate(ANY_VIEWER))


def _waiting(right: Q) -> QuerySet[Ask, Any]:
    """Leaves out the asks of retired agents, since nobody would read the answer."""
    gone = Q(to__retired_at__isnull=False) | Q(to__dormant_since__isnull=False)
    due = Q(to=None) | Q(to=ANY_VIEWER.pk) | Q(message__posted_at__lte=prepared.Parameter("overdue")) | gone
    asks = Ask.objects.filter(OPEN, right, due, agent__retired_at=None).exclude(agent=ANY_VIEWER.pk).order_by("pk")
    return asks.values_list("pk", "agent__handle", "header", _or_null("ref"), "message__posted_at", "to__handle")


def sent_to(agent: Account) -> QuerySet[Ask]:
    """Returns the open asks that other agents sent to this one, oldest first."""
    return Ask.objects.filter(OPEN, to=agent).exclude(agent=agent).order_by("pk")


def open_counts(viewer: Account) -> dict[int, int]:
    """Returns the number of open asks by agent id. An agent with none is left out."""
    return dict(_open_counts(viewer=viewer.pk))


@prepared.Query
def _open_counts() -> QuerySet[Ask, Any]:
    return readable(ANY_VIEWER).filter(OPEN).values_list("agent").annotate(Count("pk"))


def on_boards(viewer: Account, agents: Collection[Account]) -> defaultdict[int, list[AskSummary]]:
    """Returns the asks that each agent's board shows: the open ones, then those answered within a day, newest first."""
    boards, since = defaultdict(list), timezone.now() - ANSWERED_STAY
    askers = [agent.pk for agent in agents if agent.has_open_ask or (agent.asks_changed_at or since) > since]
    for agent_id, *row in _on_boards(viewer=viewer.pk, agents=askers, since=since) if askers else []:
        fields = zip(AskSummary.model_fields, [row[0], *row], strict=True)  # An ask has the id of its message.
        boards[agent_id].append(AskSummary.model_validate(dict(fields)))
    return boards


@prepared.Query
def _on_boards() -> QuerySet[Ask, Any]:
    """Selects the agent's id, then the fields of `AskSummary` from `message_id` on."""
    shown = readable(ANY_VIEWER).filter(
        OPEN | Q(answered_at__gt=prepared.Parameter("since")), agent__in=prepared.IdList("agents")
    )
    place = Window(RowNumber(), partition_by="agent", order_by=["answered", "-pk"])
    placed = shown.annotate(answered=Q(answered_at__isnull=False)).annotate(place=place)
    lacks_answer = Case(When(message__mirror__posted_message_ids=[F("pk")], then="answered"), default=False)
    return (
        placed.filter(place__lte=MOST_ON_A_BOARD)
        .order_by("place")
        .values_list(
            *("agent", "pk", "message__channel__name", "header", _or_null("ref"), "answered"),
            *("message__posted_at", "message__mirror__state", _or_null("message__mirror__url"), lacks_answer),
        )
    )


def _or_null(column: str) -> NullIf:
    return NullIf(column, Value(""), output_field=TextField())


def describe(ask: Ask) -> AskOut:
    asked, answer = ask.message, ask.answer
    mirror = mirrors.describe(asked.mirror) if hasattr(asked, "mirror") else None
    return AskOut(
        id=ask.pk,
        state=ask.state,
        agent=ask.agent.handle,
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
        withdrawn_by=ask.withdrawn_by.handle if ask.withdrawn_by else None,
        to=ask.to.handle if ask.to else None,
    )


def describe_posted(ask: Ask, repeat: bool = False) -> PostedAsk:
    return PostedAsk(**dict(describe(ask)), warnings=addressing.warnings(ask.message), repeat=repeat)
