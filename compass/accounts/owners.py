"""Gives agents to another owner."""

from compass.accounts import channels, queries, services, status, tokens
from compass.accounts.models import IN_USE, Account, Channel, Membership
from compass.accounts.schemas import AgentChange
from compass.accounts.selectors import access_user
from compass.core.errors import PermissionDenied


def change_owner(actor: Account, agent: Account, handle: str) -> None:
    """Only a tenant admin may, because the agent then holds the new owner's grants.

    Its tokens are revoked, since the old owner has them. Its home channel goes with it, and so do the asks there.
    It leaves its place in the old owner's tree, and every channel in which the new owner could not already post.
    """
    services.lock_accounts()
    agent = Account.objects.get(pk=agent.pk)
    if agent.owner is not None and agent.owner.handle == handle:
        return
    if not actor.is_admin:
        raise PermissionDenied("Only a tenant admin can change an agent's owner, whose grants it holds.", "owner")
    owner, viewers = access_user(handle, "owner"), set(queries.viewers_of(agent.pk))
    children = list(agent.children.order_by("pk"))
    status.lock_all([agent, *children])
    services.set_parent(children, None)
    tokens.revoke(agent.tokens.all())
    _move_channels(agent, owner)
    agent.owner, agent.parent = owner, None
    agent.save(update_fields=["owner", "parent"])
    status.announce_access(viewers.union(queries.viewers_of(agent.pk)))


def give_fleet(actor: Account, user: Account, heir: Account) -> None:
    """Gives the heir each of the user's agents that is in use. Those keep their leads among themselves."""
    services.lock_accounts()
    fleet = {agent.pk: agent for agent in user.agents.filter(IN_USE).order_by("pk")}
    status.lock_all(list(user.agents.filter(retired_at=None)))
    for agent in fleet.values():
        change_owner(actor, agent, heir.handle)
    for agent in fleet.values():
        if agent.parent_id in fleet:
            services.change_agent(agent, AgentChange(parent=fleet[agent.parent_id].handle))


def _move_channels(agent: Account, owner: Account) -> None:
    shared = agent.memberships.filter(channel__home_of=None, channel__direct=False)
    shared.exclude(channel__in=channels.postable(owner)).delete()
    Channel.objects.filter(home_of=agent).update(creator=owner)
    Membership.objects.filter(channel__home_of=agent, account=agent.owner_id).update(account=owner)
