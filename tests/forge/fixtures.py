"""The tenant, connected to the fakes."""

import pytest

from tests.forge.factories import connect, grant, subscribe
from tests.forge.steps import WEBHOOK_SECRET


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
