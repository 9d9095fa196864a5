"""Accounts, made through the real services. Each has its API token as `.token`."""

import factory

from boards.inputs import Patch
from boards.services import patch_board
from compass.accounts import services, tokens
from compass.accounts.models import Account, Channel, Membership
from compass.accounts.schemas import NewAgent, NewUser
from compass.core.models import Tenant
from compass.core.tenancy import tenant_scope


class TenantFactory(factory.django.DjangoModelFactory):
    slug = factory.Sequence(lambda number: f"tenant-{number}")

    class Meta:
        model = Tenant


class UserFactory(factory.Factory):
    """UserFactory(tenant=tenant, handle="ada", admin=True)"""

    handle = factory.Sequence(lambda number: f"user-{number}")

    class Meta:
        model = Account

    @classmethod
    def _create(cls, model, tenant, **fields):
        with tenant_scope(tenant.pk):
            return _with_token(services.create_user(NewUser.parse(fields)))


class AgentFactory(factory.Factory):
    """AgentFactory(owner=user, handle="mira", parent="lead")"""

    handle = factory.Sequence(lambda number: f"agent-{number}")

    class Meta:
        model = Account

    @classmethod
    def _create(cls, model, owner, **fields):
        with tenant_scope(owner.tenant_id):
            return _with_token(services.create_agent(owner, NewAgent.parse(fields)))


class ChannelFactory(factory.Factory):
    """ChannelFactory(creator=user, members=[user, agent], open=False)"""

    name = factory.Sequence(lambda number: f"channel-{number}")

    class Meta:
        model = Channel

    @classmethod
    def _create(cls, model, creator, members=(), **fields):
        with tenant_scope(creator.tenant_id):
            channel = Channel.objects.create(creator=creator, **fields)
            Membership.objects.bulk_create(Membership(channel=channel, account=member) for member in members)
        return channel


def write_board(agent, **patch):
    with tenant_scope(agent.tenant_id):
        return patch_board(agent, Patch.parse(patch)).after


def _with_token(account):
    account.token = tokens.issue(account)
    return account
