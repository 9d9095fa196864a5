import pytest

from tests.forge.factories import grant
from tests.mirroring.forges import OnGitHub, OnLinear


@pytest.fixture
def on_github(repo, tenant_admin, user):
    """`acme/api` on `auto`, with a write grant for the user and so for their agents."""
    grant(user, "acme/api", "write")
    return OnGitHub(repo, tenant_admin)


@pytest.fixture
def on_linear(team, tenant_admin, user):
    grant(user, "ENG", "write")
    return OnLinear(team, tenant_admin)


@pytest.fixture(params=["on_github", "on_linear"])
def forge(request):
    return request.getfixturevalue(request.param)
