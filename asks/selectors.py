"""Reads asks for a viewer. The number of queries does not grow with the number of asks."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Case, Count, F, OuterRef, Q, QuerySet, Subquery, TextField, Value, When, Window
from django.db.models.functions import Coalesce, NullIf, RowNumber
from django.db.models.lookups import Exact
from django.utils import timezone

from asks.models import OPEN, Ask
from asks.schemas import AskOut, AskPage, AskQuery, AskSummary, PostedAsk, WaitingAsk
from compass.accounts import channels
from compass.accounts.models import Account
from compass.accounts.selectors import ANY_VIEWER, shared_with
from compass.comms import addressing
from compass.comms.blocks import AnswerBlock, AskBlock, AskState
from compass.comms.models import Message
from compass.comms.schemas import LAST_ID, RowId
from compass.comms.selectors import size_in_bytes
from compass.core import paging, prepared
from compass.core.errors import NotFound
from compass.core.periods import EARLIEST, LATEST
from forge.selectors import forge_states
from mirroring import selectors as mirrors
from mirroring.models import Mirror

MOST_ON_A_BOARD = 20
_EVER = (EARLIEST, LATEST)
ANSWERED_STAY = timedelta(hours=24)
LEFT_TO_THE_AGENT = timedelta(minutes=30)
"""How long an ask to another agent stays out of people's inboxes."""


class Rights(NamedTuple):
    answer: bool = False
    withdraw: bool = False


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
    return asks.select_related("message__channel", "message__topic", "message__author", "message__mirror", "agent")


def ask_page(viewer: Account, query: AskQuery) -> AskPage:
    """Returns a page of the asks that the viewer can read, newest first."""
    before = paging.read_cursor(query.cursor, RowId) if query.cursor else LAST_ID
    if query.state == AskState.OPEN:
        listing, few = _open, None
    else:
        listing = _of_any_channel if (few := channels.few_readable_ids(viewer)) is None else _of_few_channels
    values = {"viewer": viewer.pk, "before": before, "state": query.state or "", "channels": list(few or ())}
    sizes = dict(listing.first(query.size + 1, **values))
    page, cursor = paging.split(list(sizes), min(query.size, paging.most_rows(sizes.values())), lambda pk: pk)
    return AskPage(results=list(by_message(viewer, page).values()), next=cursor)


def _newest_first(asks: QuerySet[Ask]) -> QuerySet[Ask, Any]:
    state = prepared.Parameter("state", TextField())
    asks = asks.filter(Q(Exact(state, "")) | Q(state=state), pk__lt=prepared.Parameter("before"))
    return asks.order_by("-pk").values_list("pk", _size_of("pk") + _size_of("answer"))


def _size_of(message: str) -> Coalesce:
    return Coalesce(Subquery(Message.objects.filter(pk=OuterRef(message)).values_list(size_in_bytes())), 0)


_open = prepared.Query(lambda: _newest_first(readable(ANY_VIEWER).filter(OPEN)))


@prepared.Query
def _of_any_channel() -> QuerySet[Ask, Any]:
    """Goes back from the newest. Given the join to messages, PostgreSQL may instead check and sort them all."""
    return _newest_first(Ask.objects.filter(prepared.finds(readable(ANY_VIEWER).filter(pk=OuterRef("pk")))))


@prepared.Query
def _of_few_channels() -> QuerySet[Ask, Any]:
    """Starts from the viewer's channels and its own asks, and so passes over nobody else's."""
    in_them = Message.objects.filter(channel__in=prepared.IdList("channels"), ask__isnull=False).values("pk")
    own = Ask.objects.filter(agent=ANY_VIEWER.pk).values("pk")
    return _newest_first(Ask.objects.filter(prepared.is_among("pk", ArraySubquery(in_them.union(own, all=True)))))


def by_message(viewer: Account, message_ids: Collection[int]) -> dict[int, AskOut]:
    """Returns the asks among these messages by id, newest first."""
    rows = _readable_details(viewer=viewer.pk, asks=list(message_ids)) if message_ids else []
    return {ask.id: ask for ask in map(_described, rows)}


def rights(user: Account, ask_ids: Collection[int]) -> dict[int, Rights]:
    """Returns what the user may do to each of these asks that is open."""
    return {pk: Rights(*may) for pk, *may in _rights(viewer=user.pk, asks=list(ask_ids))} if ask_ids else {}


@prepared.Query
def _rights() -> QuerySet[Ask, Any]:
    awaited = answerable(ANY_VIEWER).filter(pk=OuterRef("pk"), agent__retired_at=None)
    asks = Ask.objects.filter(OPEN, pk__in=prepared.IdList("asks"))
    may = asks.annotate(may_answer=prepared.finds(awaited), may_withdraw=Q(agent__owner=ANY_VIEWER.pk))
    return may.values_list("pk", "may_answer", "may_withdraw")


def waiting_on(
    account: Account, *, team: bool = False, posted: tuple[datetime, datetime] = _EVER, or_by: Collection[int] = ()
) -> list[WaitingAsk]:
    """Returns the open asks for this account's inbox, oldest first: with `team`, those that it answers as a teammate.

    An ask to an agent comes to both agents' owners once that agent has let it lie, or is retired or dormant.
    Only those are returned that were `posted` between two times, `or_by` one of some agents.
    """
    query, overdue = _waiting_on_teammate if team else _waiting_on_member, timezone.now() - LEFT_TO_THE_AGENT
    rows = query(viewer=account.pk, overdue=overdue, since=posted[0], until=posted[1], agents=list(or_by))
    states = forge_states(account, {ref for _, _, _, ref, _, _ in rows if ref})
    return [WaitingAsk(pk, agent, header, ref, at, states.get(ref), to) for pk, agent, header, ref, at, to in rows]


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
    wanted = Q(message__posted_at__range=(prepared.Parameter("since"), prepared.Parameter("until")))
    wanted |= prepared.is_among("agent", prepared.Parameter("agents"))
    asks = Ask.objects.filter(OPEN, wanted, right, due, agent__retired_at=None)
    asks = asks.exclude(agent=ANY_VIEWER.pk).order_by("pk")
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
    """Describes it as it is stored now. The caller has checked who may read it."""
    return _described(_details(asks=[ask.pk])[0])


_COLUMNS = {
    **{name: name for name in ("message_id", "state", "header", "ref", "answered_at")},
    "agent": "agent__handle",
    "channel": "message__channel__name",
    "topic": "message__topic__name",
    "asked": "message__ask",
    "posted_at": "message__posted_at",
    "answer": "answer__answer",
    "answered_by": "answer__author__handle",
    "answerers_owner": "answer__author__owner",
    "withdrawn_by": "withdrawn_by__handle",
    "to": "to__handle",
}


def _detailed(asks: QuerySet[Ask]) -> QuerySet[Ask, Any]:
    """Columns and not instances: building those of these nine tables takes four times as long as the rest."""
    chosen = asks.filter(prepared.is_among("pk", prepared.Parameter("asks"))).order_by("-pk")
    return chosen.values_list(*_COLUMNS.values(), *prepared.columns(Mirror, "message__mirror"))


_details = prepared.Query(lambda: _detailed(Ask.objects.all()))
_readable_details = prepared.Query(lambda: _detailed(readable(ANY_VIEWER)))


def _described(row: Sequence[Any]) -> AskOut:
    found, mirrored = dict(zip(_COLUMNS, row, strict=False)), row[len(_COLUMNS) :]
    asked, answer, answerers_owner = found.pop("asked"), found.pop("answer"), found.pop("answerers_owner")
    mirror = mirrors.describe(prepared.instance(Mirror, mirrored)) if any(mirrored) else None
    return AskOut(
        **found | {"ref": found["ref"] or None},
        id=found["message_id"],
        questions=AskBlock.model_validate(asked).questions,
        answers=AnswerBlock.model_validate(answer).answers if answer else None,
        answered_by_agent=answerers_owner is not None if answer else None,
        mirror_state=mirror.state if mirror else None,
        mirror_url=mirror.url if mirror else None,
        mirror=mirror,
    )


def describe_posted(ask: Ask, repeat: bool = False) -> PostedAsk:
    return PostedAsk(**dict(describe(ask)), warnings=addressing.warnings(ask.message), repeat=repeat)
