"""Gives agents to another owner."""

from compass.accounts import channels, services, status, tokens
from compass.accounts.models import IN_USE, Account, Channel, Membership, Token, Visibility
from compass.accounts.selectors import access_user, everyone
from compass.core import events
from compass.core.errors import PermissionDenied


def change_owner(actor: Account, agent: Account, handle: str) -> None:
    """Only a tenant admin may, because the agent then holds the new owner's grants."""
    services.lock_accounts()
    agent = Account.objects.get(pk=agent.pk)
    assert agent.owner is not None
    if agent.owner.handle == handle:
        return
    if not actor.is_admin:
        raise PermissionDenied("Only a tenant admin can change an agent's owner, whose grants it holds.", "owner")
    owner, viewers = access_user(handle, "owner"), _viewers(agent)
    children = list(agent.children.order_by("pk"))
    status.lock_all([agent, *children])
    _give([agent.pk], agent.owner, owner)
    for child in children:
        status.announce(child)
    status.announce_access(viewers | _viewers(agent))


def give_fleet(admin: Account, user: Account, heir: Account) -> None:
    """Gives the heir all of the user's agents that are in use. They keep their leads among themselves."""
    services.lock_as_admin(admin)
    status.lock_all(list(user.agents.filter(retired_at=None)))
    _give(list(user.agents.filter(IN_USE).values_list("pk", flat=True)), user, heir)
    events.publish("resync", to=everyone, subject=user.tenant_id)  # One event, where each viewer's own would be many.
    events.wake(events.EVERY_TOPIC)


def _viewers(agent: Account) -> set[int]:
    return set(Visibility.objects.filter(agent=agent).values_list("viewer", flat=True))


def _give(agent_ids: list[int], old: Account, new: Account) -> None:
    """Revokes the agents' tokens, since the old owner has them. Their home channels go with them, and the asks there.

    They leave the old owner's tree, and every channel in which the new owner could not already post.
    """
    tokens.revoke(Token.objects.filter(account__in=agent_ids))
    shared = Membership.objects.filter(account__in=agent_ids, channel__home_of=None, channel__direct=False)
    shared.exclude(channel__in=channels.postable(new)).delete()
    Channel.objects.filter(home_of__in=agent_ids).update(creator=new)
    Membership.objects.filter(channel__home_of__in=agent_ids, account=old).update(account=new)
    given = Account.objects.filter(pk__in=agent_ids)
    given.exclude(parent__in=agent_ids).update(parent=None)
    Account.objects.filter(parent__in=agent_ids).exclude(pk__in=agent_ids).update(parent=None)
    given.update(owner=new)
