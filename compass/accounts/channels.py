"""Who reads and who posts in a channel, and the services that change its members."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import BooleanField, Case, Exists, OuterRef, Q, QuerySet, When

from compass.accounts import services
from compass.accounts.models import NAMED, Account, Channel, Membership
from compass.accounts.schemas import tidy_handle
from compass.accounts.selectors import ANY_VIEWER, FEW, shared_with, visible_agents
from compass.core import events, prepared
from compass.core.errors import FailedPrecondition, InvalidArgument, NotFound, PermissionDenied
from compass.core.fence import quoted

MOST_NAMED = 100
"""In the sidebar of every page, where anyone's open channels are."""


def tidy_name(text: str) -> str:
    return tidy_handle(text.strip().removeprefix("#"))


def postable(account: Account) -> QuerySet[Channel]:
    """Returns the channels in which the account may post and answer: its own, and those of its agents."""
    seats = Membership.objects.filter(channel=OuterRef("pk"))
    # A channel may have thousands of old members, and a user as many old agents. It starts from the agents if few.
    has_many = Exists(Account.objects.filter(prepared.equals("owner", account.pk))[FEW:])
    of_its_agents = Membership.objects.filter(prepared.equals("account__owner", account.pk)).values("channel")
    through_an_agent = Case(
        When(has_many, then=prepared.finds(seats.filter(account__owner=account.pk))),
        default=Q(pk__in=of_its_agents),
        output_field=BooleanField(),
    )
    return Channel.objects.filter(prepared.finds(seats.filter(account=account.pk)) | Q(through_an_agent))


def readable(viewer: Account) -> QuerySet[Channel]:
    """Returns the channels that the account may read: those in which it may post, the open ones, and the home
    channels of the fleets that are shared with it."""
    as_teammate = Q(home_of__isnull=False, creator__in=shared_with(viewer))
    return Channel.objects.filter(open=True) | postable(viewer) | Channel.objects.filter(as_teammate)


def few_readable_ids(viewer: Account) -> set[int] | None:
    """Returns the ids of `readable`, or None if there are so many that a read had better check each it meets."""
    found = _within_reach.first(FEW + 1, viewer=viewer.pk)
    return {pk for (pk,) in found} if len(found) <= FEW else None


@prepared.Query
def _within_reach() -> QuerySet[Any, Any]:
    """`readable`, as it can be listed without a look at any other channel. An id may come more than once."""
    viewer, seats = ANY_VIEWER.pk, Membership.objects.values_list("channel")
    homes = Channel.objects.filter(home_of__isnull=False, creator__in=shared_with(ANY_VIEWER))
    return seats.filter(prepared.equals("account", viewer)).union(
        seats.filter(prepared.equals("account__owner", viewer)),
        Channel.objects.filter(NAMED, open=True).values_list("pk"),
        homes.values_list("pk"),
        all=True,
    )


def named_channels(viewer: Account) -> list[str]:
    """Returns the first names of the readable channels that a person made, which leaves out home and direct ones."""
    return [name for (name,) in _named_channels.first(MOST_NAMED, viewer=viewer.pk)]


@prepared.Query
def _named_channels() -> QuerySet[Channel, Any]:
    return readable(ANY_VIEWER).filter(NAMED).order_by("name").values_list("name")


def among(wanted: QuerySet[Channel], field: str) -> Q:
    """Like `Q(field__in=wanted)`, for a few rows: it checks the channel of each, and not every old agent's too."""
    return prepared.finds(wanted.filter(pk=OuterRef(field)))


@events.audience
def readers_of_channel(channel_id: int, among: Collection[int]) -> Collection[int]:
    return {reader for (reader,) in _readers(channel=channel_id, among=list(among))}


@prepared.Query
def _readers() -> QuerySet[Account, Any]:
    """Checks each of the few who listen, since a channel may have thousands of old members."""
    channel = readable(Account(pk=OuterRef(OuterRef("pk")))).filter(pk=prepared.Parameter("channel"))
    return Account.objects.filter(prepared.finds(channel), pk__in=prepared.IdList("among")).values_list("pk")


def access_channel(viewer: Account, name: str | None, field: str | None = None) -> Channel:
    """Returns a channel that the viewer may read, or refuses. No name, or `me`, is an agent's home channel."""
    name = tidy_name(name or "")
    if viewer.is_agent and name in ("", "me"):
        name = viewer.handle
    if not name:
        raise InvalidArgument("channel is required: only an agent has a home channel.", field)
    for row in _named(viewer=viewer.pk, name=name):
        return prepared.instance(Channel, row)
    raise NotFound(f"There is no channel {quoted(name[:60])} that you can read.", field)


@prepared.Query
def _named() -> QuerySet[Channel, Any]:
    return readable(ANY_VIEWER).filter(name=prepared.Parameter("name")).values_list(*prepared.columns(Channel))


def may_read(account: Account, channel_id: int) -> bool:
    return bool(_readable(viewer=account.pk, channel=channel_id))


@prepared.Query
def _readable() -> QuerySet[Channel, Any]:
    return readable(ANY_VIEWER).filter(pk=prepared.Parameter("channel")).values_list("pk")


def may_post(account: Account, channel: Channel) -> bool:
    return bool(_postable(viewer=account.pk, channel=channel.pk))


@prepared.Query
def _postable() -> QuerySet[Channel, Any]:
    return postable(ANY_VIEWER).filter(pk=prepared.Parameter("channel")).values_list("pk")


def require_poster(account: Account, channel: Channel) -> None:
    if may_post(account, channel):
        return
    if channel.home_of_id is not None:
        raise PermissionDenied(f"A teammate reads {channel} and answers its asks. Only @{channel.creator} can do this.")
    raise PermissionDenied(f"@{account} can read {channel} but is not a member. @{channel.creator} adds users.")


def create_channel(creator: Account, name: str, *, open: bool, members: Sequence[str]) -> Channel:
    services.require_user(creator)
    services.claim_handle(name, "name")
    channel = Channel.objects.create(name=name, open=open, creator=creator)
    Membership.objects.create(channel=channel, account=creator)
    for index, handle in enumerate(members):
        add_member(creator, channel, handle, f"members[{index}]")
    return channel


def add_member(actor: Account, channel: Channel, handle: str, field: str = "handle") -> None:
    """Repeatable. The creator adds users. An owner adds their agents, where they may post themselves."""
    _require_changeable(actor, channel)
    known = Account.objects.filter(owner=None) | visible_agents(actor)
    if (member := known.filter(handle=tidy_handle(handle), retired_at=None).first()) is None:
        raise NotFound(f"There is no user or agent {quoted(tidy_handle(handle)[:60])} that you can see.", field)
    if not member.is_agent:
        _require_creator(actor, channel)
    elif member.owner_id != actor.pk:
        raise PermissionDenied(f"Only its owner, @{member.owner}, can add @{member} to a channel.", field)
    require_poster(actor, channel)
    Membership.objects.get_or_create(channel=channel, account=member)


def remove_member(actor: Account, channel: Channel, handle: str) -> None:
    """The creator removes anyone else, and an owner their own agents."""
    _require_changeable(actor, channel)
    seat = channel.memberships.select_related("account").filter(account__handle=tidy_handle(handle)).first()
    if seat is None:
        raise NotFound(f"{channel} has no member {quoted(tidy_handle(handle)[:60])}.")
    if seat.account.owner_id != actor.pk:
        _require_creator(actor, channel)
    if seat.account_id == channel.creator_id:
        raise FailedPrecondition(f"The creator stays in {channel}, since nobody else can change its users.")
    seat.delete()


def _require_changeable(actor: Account, channel: Channel) -> None:
    services.require_user(actor)
    if channel.home_of_id is not None or channel.direct:
        kind = "direct" if channel.direct else "home"
        raise FailedPrecondition(f"{channel} is a {kind} channel, whose members are fixed. Create another channel.")


def _require_creator(actor: Account, channel: Channel) -> None:
    if actor.pk != channel.creator_id:
        raise PermissionDenied(f"Only @{channel.creator}, who created {channel}, can do this.")
