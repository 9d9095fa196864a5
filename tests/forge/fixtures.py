"""The tenant, connected to the fakes."""

from functools import cache
from unittest import mock

import pytest

from compass.environment import Host
from forge.providers.github import auth
from tests.forge.factories import connect, grant, subscribe
from tests.forge.steps import WEBHOOK_SECRET


@pytest.fixture(scope="session", autouse=True)
def each_key_is_checked_once():
    """Loading an RSA key tests its primes, which takes longer than most tests, and they all bring the same one."""
    with mock.patch.object(auth, "load_pem_private_key", cache(auth.load_pem_private_key)):
        yield


@pytest.fixture
def repo(tenant, github):
    """The fake's `acme/api`, subscribed through the GitHub App. Nothing has been swept yet."""
    credential = {"client_id": str(github.app.id), "secret": github.app.private_key}
    connect(tenant, "github", api_url=github.url, webhook_secret=WEBHOOK_SECRET, **credential)
    subscribe(tenant, "acme/api")
    return github.add_repo("acme/api")


@pytest.fixture
def team(tenant, linear):
    """The fake's team `ENG`, subscribed with an API key. Nothing has been swept yet."""
    connect(tenant, "linear", api_url=linear.graphql_url, secret=linear.api_key, webhook_secret=WEBHOOK_SECRET)
    subscribe(tenant, "ENG")
    return linear.add_team("ENG")


@pytest.fixture
def writer(agent, tools):
    """The agent's MCP client, with write grants on `acme/*` and `ENG`."""
    grant(agent, "acme/*", "write"), grant(agent, "ENG", "write")
    return tools(agent)


@pytest.fixture
def reviewer(user, api, repo):
    """The user's REST client, with a read grant on `acme/*`. They have saved their own token, as `ann`."""
    grant(user, "acme/*")
    api(user).put("me/forge-identities/github", {"token": repo.fake.add_token("ann")})
    return api(user)


@pytest.fixture
def allow(settings):
    """allow(fake) does what the operator's COMPASS_FORGE_HOSTS does."""
    return lambda *fakes: setattr(settings, "FORGE_HOSTS", [Host.parse(each.url) for each in fakes])
