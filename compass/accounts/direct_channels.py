"""The private channel of two agents, which is made when one first writes to the other."""

from compass.accounts import channels
from compass.accounts.models import Account, Channel, Membership
from compass.accounts.selectors import access_agent, visible_agents
from compass.core.errors import FailedPrecondition, InvalidArgument


def destination(sender: Account, *, channel: str | None, to: str | None) -> Channel:
    """Returns the channel for a post that names a channel, an agent or neither.

    A user's private channel with an agent is that agent's home channel.
    """
    if not to:
        return channels.access_channel(sender, channel, "channel")
    if channel:
        raise InvalidArgument("to cannot come with channel. Send one of the two.", "to")
    if sender.owner is not None and to == sender.owner.handle:
        raise InvalidArgument(f"to names an agent. Leave it out to write to your owner, @{sender.owner}.", "to")
    recipient = access_agent(sender, to, "to")
    if recipient == sender:
        raise InvalidArgument("to is you. Name another agent, or leave it out to write to your owner.", "to")
    return _between(sender, recipient) if sender.is_agent else channels.access_channel(sender, recipient.handle, "to")


def _between(sender: Account, recipient: Account) -> Channel:
    # No handle or chosen name has a plus, so this one is free. Its unique index settles a race to create it.
    name = "+".join(sorted([sender.handle, recipient.handle]))
    channel, created = Channel.objects.get_or_create(name=name, defaults={"direct": True, "creator": sender})
    if created:
        Membership.objects.bulk_create(Membership(channel=channel, account=each) for each in (sender, recipient))
    return channel


def other_agent(channel: Channel, agent: Account) -> Account:
    return Account.objects.exclude(pk=agent.pk).get(memberships__channel=channel)


def require_in_sight(channel: Channel) -> None:
    """Refuses a post once the two agents no longer see each other. What they wrote stays readable."""
    one, other = Account.objects.filter(memberships__channel=channel).order_by("handle")
    if not visible_agents(one).filter(pk=other.pk).exists():
        raise FailedPrecondition(f"{channel} is closed, because @{one} and @{other} share no owner or channel now.")
