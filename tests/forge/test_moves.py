"""Renames, transfers and deletions, noticed by a webhook or by a sweep alone."""

import pytest

from boards.services import record_worked_branch
from compass.core.tenancy import tenant_scope
from forge import grants, selectors
from forge.models import Issue, Level, PullRequest, Subscription
from linear_ingest.models import StatusRule
from tests.forge.factories import grant, issue, pull_request, subscribe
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


@pytest.mark.parametrize("transferred", [False, True])
def test_pull_requests_of_worked_branches_stay_on_the_board(tenant, github, repo, agent, api, transferred):
    def work_on(branch):
        with tenant_scope(tenant.pk):
            record_worked_branch(agent, "Acme/api", branch)

    grant(agent, "acme/*"), grant(agent, "globex/*"), github.install("globex")
    work_on("before"), work_on("opened-later"), repo.open_pull_request(head="before")
    sweep(tenant)
    repo.transfer("globex") if transferred else repo.rename("core")
    repo.open_pull_request(head="opened-later"), repo.open_pull_request(head="worked-later")
    assert sweep(tenant) == []
    work_on("worked-later")
    assert api(agent).get("boards/me")["untracked_refs"] == [f"{repo.full_name}#{number}" for number in (1, 2, 3)]


def test_a_pull_request_from_a_renamed_fork_stays_on_the_board(tenant, agent, api):
    grant(agent, "acme/*")
    with tenant_scope(tenant.pk):
        record_worked_branch(agent, "mira/api", "fix")
    for fork in ("mira/api", "mira/core"):
        pull_request(tenant, head_repo=fork, head_branch="fix")
    assert api(agent).get("boards/me")["untracked_refs"] == ["acme/api#7"]


def test_status_rules_follow_a_teams_new_key(tenant):
    rule = StatusRule.objects.create(team="ENG", status="On hold", issue_state="blocked")
    for ref in ("ENG-1", "CORE-1"):
        issue(tenant, ref, repo_id="team")
    assert StatusRule.objects.get(pk=rule.pk).team == "CORE"
