"""Two code hosts whose names, ids and numbers collide. The second is GitHub's provider under Trunk's service name."""

from unittest import mock

import pytest

from compass.core.errors import Conflict
from compass.core.tenancy import tenant_scope
from compass.refs import BadRef
from forge import grants, refreshes, selectors, sweeps
from forge.models import Connection, PullRequest, Service, Subscription
from forge.providers import registry
from forge.providers.github import GitHubProvider
from forge.schemas import NewGrant, NewSubscription
from forge.services import access
from forge.sync import repositories
from tests.fakes.github import FakeGitHub
from tests.forge.factories import connect, grant
from tests.forge.steps import stored, sweep
from tests.forge.tool_calls import every_call

SECOND = Service.TRUNK


class SecondProvider(GitHubProvider):
    service = SECOND


@pytest.fixture
def second(tenant, repo):
    with (
        FakeGitHub() as fake,
        mock.patch.dict(registry.PROVIDERS, {SECOND: SecondProvider()}),
        mock.patch.dict(sweeps.SWEEPERS),
        mock.patch.dict(refreshes.READERS),
    ):
        repositories.register(SECOND)
        connect(tenant, SECOND, api_url=fake.url, client_id=str(fake.app.id), secret=fake.app.private_key)
        yield fake


@pytest.fixture
def web(tenant, second):
    """`acme/web`, subscribed on the second host."""
    subscribe_on_second(tenant, "acme/web")
    return second.add_repo("acme/web")


def subscribe_on_second(tenant, name):
    with tenant_scope(tenant.pk):
        access.subscribe(NewSubscription(repo=name, service=SECOND))


def grant_on_second(account, level="read"):
    with tenant_scope(account.tenant_id):
        access.grant(account, NewGrant(scope="acme/*", level=level, service=SECOND))


def test_rows_with_the_same_id_stay_apart_and_a_grant_opens_one_forge(tenant, repo, web, user, agent):
    repo.open_pull_request(), web.open_pull_request()
    assert sweep(tenant) == []
    PullRequest.objects.update(forge_id="1")
    grant(user, "acme/*")
    assert [row.ref for row in grants.readable(user, PullRequest.objects.all())] == ["acme/api#1"]
    assert grants.users_who_may_read(f"{SECOND} acme/web", [user.pk]) == set()
    grant_on_second(user)
    assert grants.readable(agent, PullRequest.objects.all()).count() == 2
    assert grants.users_who_may_read(f"{SECOND} acme/web", [user.pk]) == {user.pk}


def test_every_tool_goes_to_the_forge_of_the_subscription(github, second, web, log_storage, writer, agent):
    second.log_storage = log_storage
    calls = every_call(web, log_storage)
    assert {writer.refused(tool, **arguments).split(":")[0] for tool, arguments in calls.items()} == {"not_found"}
    assert len(second.log) == 0
    grant_on_second(agent, "write")
    for tool, arguments in calls.items():
        writer.call(tool, **arguments)
    assert (len(github.log), {*PullRequest.objects.values_list("service", flat=True)}) == (0, {SECOND})


def test_a_name_is_on_its_subscriptions_forge_and_otherwise_on_the_first_connected_host(tenant, web):
    sweep(tenant)
    web.rename("site")
    sweep(tenant)
    names = ("acme/api", "acme/other", "acme/site", "acme/web", "ENG")
    assert [registry.service_of(name) for name in names] == ["github", "github", SECOND, SECOND, "linear"]
    Connection.objects.filter(service="github").delete()
    assert [registry.service_of(name) for name in names[:2]] == ["github", SECOND]


def test_one_name_is_subscribed_on_one_forge(tenant, second):
    with pytest.raises(Conflict, match="acme/api is subscribed on GitHub"):
        subscribe_on_second(tenant, "acme/api")


def test_a_rename_onto_a_name_of_the_other_forge_takes_nothing_from_it(tenant, repo, web, agent):
    repo.open_pull_request("First"), web.open_pull_request("Second")
    sweep(tenant)
    web.rename("api")
    assert sweep(tenant) == []
    assert dict(Subscription.objects.values_list("repo", "service")) == {"acme/api": "github", "acme/web": SECOND}
    assert [(stored(ref).title, stored(ref).is_open) for ref in ("acme/api#1", "acme/web#1")] == [
        ("First", True),
        ("Second", True),
    ]


def test_a_name_that_changes_forge_takes_its_refs_along(tenant, repo, second, agent):
    repo.open_pull_request("First"), repo.open_pull_request()
    sweep(tenant)
    PullRequest.objects.update(owner=agent)
    with tenant_scope(tenant.pk):
        access.unsubscribe(Subscription.objects.get())
    subscribe_on_second(tenant, "acme/api")
    second.add_repo("acme/api").open_pull_request("Second")
    sweep(tenant)
    assert [row.title for row in selectors.rows_by_ref(["acme/api#1", "acme/api#2"]).values()] == ["Second"]


def test_links_and_pasted_addresses_follow_the_host(github, second, web):
    grammar = selectors.grammar()
    assert grammar.url(grammar.tidy(f"{second.url}/acme/web/pull/1")) == f"{second.url}/acme/web/issues/1"
    with pytest.raises(BadRef, match=f"acme/web means a repository on {second.url}"):
        grammar.tidy(f"{github.url}/acme/web/pull/1")
    assert [(rule.kind, rule.prefix) for rule in selectors.link_rules()] == [("github", ""), (SECOND, "acme/web#")]
