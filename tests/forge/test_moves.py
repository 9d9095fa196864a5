"""Renames, transfers and deletions, noticed by a webhook or by a sweep alone."""

import pytest

from forge import grants, selectors
from forge.models import Issue, Level, PullRequest, Subscription
from tests.forge.factories import grant, subscribe
from tests.forge.steps import deliver_all, stored, sweep


@pytest.fixture(params=["webhooks", "sweep"])
def catch_up(request, tenant, github, application):
    def by_sweep():
        assert sweep(tenant) == []

    return by_sweep if request.param == "sweep" else lambda: deliver_all(tenant, github)


def test_a_renamed_repository_keeps_its_rows_refs_subscription_and_grants(tenant, repo, agent, catch_up):
    pr = repo.open_pull_request()
    pr.check("lint", "failure")
    grant(agent, "acme/api")
    sweep(tenant)
    repo.rename("core")
    repo.open_issue()
    catch_up()
    row = PullRequest.objects.get()
    assert (row.ref, row.url, row.head_repo, row.gate_reason) == ("acme/core#1", pr.url, "acme/core", "lint failed")
    assert selectors.rows_by_ref(["acme/api#1", "acme/core#1", "acme/api#2"]) == {
        "acme/api#1": row,
        "acme/core#1": row,
        "acme/api#2": Issue.objects.get(),
    }
    assert Subscription.objects.get().repo == "acme/core"
    assert grants.GrantScope.of(agent).allows(row.service, row.repo, Level.READ)


def test_a_transferred_repository_is_read_through_its_new_owner_and_needs_a_new_grant(
    tenant, github, repo, agent, catch_up
):
    repo.open_pull_request()
    grant(agent, "acme/api"), grant(agent, "acme/*")
    sweep(tenant)
    github.install("globex")
    repo.transfer("globex")
    catch_up()
    assert stored("acme/api#1").ref == "globex/api#1"
    assert not grants.readable(agent, PullRequest.objects.all()).exists()


def test_a_transferred_issue_keeps_its_owner_and_its_old_ref(tenant, github, repo, agent, catch_up):
    issue = repo.open_issue()
    sweep(tenant)
    Issue.objects.update(owner=agent)
    web = github.add_repo("acme/web")
    web.open_issue()
    issue.transfer(web)
    catch_up()
    row = stored("acme/api#1")
    assert (row.ref, row.forge_state, row.owner) == ("acme/web#2", "open", agent)


def test_a_deleted_issue_leaves_a_tombstone_that_lists_omit(tenant, repo, catch_up, api, tenant_admin):
    issue = repo.open_issue()
    sweep(tenant)
    issue.delete()
    catch_up()
    assert (stored(issue).forge_state, stored(issue).issue_state) == ("deleted", "archived")
    assert api(tenant_admin).get("issues")["results"] == []


def test_a_new_repository_under_an_old_name_takes_over_its_refs(tenant, github, repo):
    repo.open_pull_request("Of the old one")
    sweep(tenant)
    repo.rename("attic")
    github.add_repo("acme/api").open_issue("Of the new one")
    sweep(tenant)
    assert stored("acme/api#1").title == "Of the new one"
    subscribe(tenant, "acme/attic")
    assert sweep(tenant) == []
    assert (stored("acme/attic#1").gate, stored("acme/api#1").title) == ("awaiting_review", "Of the new one")
    assert Subscription.objects.count() == 2
