"""Who reads and who posts in a channel, and the services that change its members."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from compass.accounts import services
from compass.accounts.models import Account, Channel, Membership, Teammate
from compass.accounts.schemas import tidy_handle
from compass.accounts.selectors import ANY_VIEWER, shared_with, visible_agents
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
    return Channel.objects.filter(Exists(seats.filter(Q(account=account.pk) | Q(account__owner=account.pk))))


def readable(viewer: Account) -> QuerySet[Channel]:
    """Returns the channels that the account may read: those in which it may post, the open ones, and the home
    channels of the fleets that are shared with it."""
    as_teammate = Q(home_of__isnull=False, creator__in=shared_with(viewer))
    return postable(viewer) | Channel.objects.filter(Q(open=True) | as_teammate)


def named_channels(viewer: Account) -> list[str]:
    """Returns the first names of the readable channels that a person made, which leaves out home and direct ones."""
    return [name for (name,) in _named_channels.first(MOST_NAMED, viewer=viewer.pk)]


@prepared.Query
def _named_channels() -> QuerySet[Channel, Any]:
    return readable(ANY_VIEWER).filter(home_of=None, direct=False).order_by("name").values_list("name")


def among(wanted: QuerySet[Channel], field: str) -> Q:
    """Like `Q(field__in=wanted)`, for a few rows: it checks the channel of each, and not every old agent's too."""
    return Q(**{field: Subquery(wanted.filter(pk=OuterRef(field)).values("pk")[:1])})


@events.audience
def readers_of_channel(channel_id: int, among: Collection[int]) -> Collection[int]:
    if Channel.objects.filter(pk=channel_id, open=True).exists():
        return among
    seats = Membership.objects.filter(channel=channel_id).values_list("account", "account__owner")
    teammates = Teammate.objects.filter(owner__agents__home=channel_id).values_list("user", "owner")
    return {account for pair in seats.union(teammates, all=True) for account in pair} & set(among)


def access_channel(viewer: Account, name: str | None, field: str | None = None) -> Channel:
    """Returns a channel that the viewer may read, or refuses. No name, or `me`, is an agent's home channel."""
    name = tidy_name(name or "")
    if viewer.is_agent and name in ("", "me"):
        name = viewer.handle
    if not name:
        raise InvalidArgument("channel is required: only an agent has a home channel.", field)
    if channel := readable(viewer).filter(name=name).first():
        return channel
    raise NotFound(f"There is no channel {quoted(name[:60])} that you can read.", field)


def may_post(account: Account, channel: Channel) -> bool:
    return postable(account).filter(pk=channel.pk).exists()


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
