"""One real Gitea for the whole session, and the tenant connected to it."""

import tempfile
from collections import namedtuple

import pytest

from compass.core.tenancy import tenant_scope
from forge.schemas import NewGrant, NewSubscription
from forge.services import access
from tests.forge.factories import connect, grant
from tests.forge.steps import WEBHOOK_SECRET
from tests.gitea.server import PROGRAM, GiteaServer
from tests.gitea.site import Proxy, Repository, Site

Host = namedtuple("Host", "repo wire")


@pytest.fixture(scope="session")
def gitea_site():
    if not PROGRAM.exists():
        pytest.skip("Gitea is not installed. Run .ci/gitea.")
    with tempfile.TemporaryDirectory(prefix="gitea-") as home, GiteaServer(home) as server:
        yield Site(server.url)


@pytest.fixture
def gitea(gitea_site):
    """The way to Gitea, with the `log` and `inject` of a fake."""
    with Proxy(gitea_site) as proxy:
        yield proxy


@pytest.fixture
def gitea_repo(tenant, user, gitea):
    """A new repository, subscribed, with a write grant for the user and so for their agents. Nothing is swept yet."""
    repo = Repository(gitea.site)
    connect(tenant, "gitea", api_url=gitea.url, secret=gitea.site.token, webhook_secret=WEBHOOK_SECRET)
    with tenant_scope(tenant.pk):
        access.subscribe(NewSubscription(repo=repo.full_name, service="gitea"))
        access.grant(user, NewGrant(scope=f"{repo.owner}/*", level="write", service="gitea"))
    return repo


@pytest.fixture(params=["github", pytest.param("gitea", marks=pytest.mark.slow)])
def host(request, user):
    """A repository on each code host in turn."""
    if request.param == "gitea":
        return Host(request.getfixturevalue("gitea_repo"), request.getfixturevalue("gitea"))
    repo = request.getfixturevalue("repo")
    grant(user, "acme/*", "write")
    return Host(repo, repo.fake)
