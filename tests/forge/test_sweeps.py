from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from compass.core.tenancy import tenant_scope
from forge import sweeps, tasks
from forge.models import Connection, Issue, PendingRefresh, PullRequest, Subscription
from forge.providers import registry
from forge.sync.items import refresh
from tests.fakes import faults
from tests.fakes.github import primary_rate_limit
from tests.forge.factories import connect, subscribe
from tests.forge.steps import run_refreshes, stored, sweep
from tests.support import tasks as held
from tests.support.threads import elsewhere


def test_the_first_pass_takes_what_is_open_and_thirty_days_more(tenant, repo):
    with time_machine.travel(timezone.now() - timedelta(days=40)):
        repo.open_pull_request("old and open"), repo.open_pull_request("old and merged").merge()
        repo.open_issue("old and open"), repo.open_issue("old and closed").close()
    repo.open_pull_request("just merged").merge(), repo.open_issue("just closed").close()
    assert sweep(tenant) == []
    assert set(PullRequest.objects.values_list("title", "gate")) == {
        ("old and open", "awaiting_review"),
        ("just merged", "merged"),
    }
    assert set(Issue.objects.values_list("title", "issue_state")) == {("old and open", "todo"), ("just closed", "done")}


def test_a_quiet_repository_costs_one_request_and_confirms_its_rows(tenant, github, repo):
    items = [repo.open_pull_request(), repo.open_issue()]
    sweep(tenant)
    github.log.clear()
    started = timezone.now()
    sweep(tenant)
    assert [request.operation for request in github.log.requests()] == ["Survey"]
    assert all(stored(item).observed_at > started for item in items)


def test_a_sweep_notices_what_leaves_updated_at_alone(tenant, repo):
    pr = repo.open_pull_request()
    pr.review("ann")
    thread = pr.add_thread()
    for change, gate in [
        (lambda: None, "changes_requested"),
        (thread.resolve, "awaiting_enqueue"),
        (lambda: pr.check("lint", "queued"), "checks_pending"),
        (lambda: pr.status("legacy", "error"), "checks_failed"),
        (pr.conflict, "conflicts"),
    ]:
        change()
        sweep(tenant)
        assert stored(pr).gate == gate


def test_the_gate_keeps_its_date_until_it_changes(tenant, repo):
    pr = repo.open_pull_request()
    sweep(tenant)
    pr.edit(title="Another title")
    sweep(tenant)
    assert stored(pr).gate_since == pr.created_at
    pushed_at = timezone.now()
    pr.convert_to_draft()
    sweep(tenant)
    assert stored(pr).gate_since > pushed_at


def test_the_fuller_pass_learns_of_a_new_rule(tenant, repo):
    pr = repo.open_pull_request()
    sweep(tenant)
    repo.require_checks("main", "lint")
    with time_machine.travel(timezone.now() + sweeps.REPAIR_INTERVAL):
        sweep(tenant)
    assert stored(pr).gate_reason == "waiting for lint"


def test_a_conflict_is_not_forgotten_while_github_thinks_again(tenant, repo):
    pr = repo.open_pull_request()
    pr.conflict()
    sweep(tenant)
    pr.compute_mergeability(reads=100)
    sweep(tenant, full=True)
    run_refreshes(tenant)
    assert stored(pr).gate == "conflicts"
    assert not PendingRefresh.objects.exists()


FAULTS = {
    "down": faults.status(503),
    "dropping": faults.drop(),
    "slow": faults.hang(),
    "rate limited": primary_rate_limit(600),
    "a captive portal": faults.html(),
    "another shape": faults.wrong_shape({"data": {"repository": {"databaseId": "one"}}}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failing_github_leaves_the_last_good_state_and_its_age(tenant, github, repo, fault):
    pr = repo.open_pull_request()
    sweep(tenant)
    before, cursor = list(PullRequest.objects.values()), Subscription.objects.get().cursor
    pr.merge()
    transport = registry.code_host(tenant.pk, "github").api.transport
    with github.inject(FAULTS[fault], times=None):
        transport.deadline = 0.2 if fault == "slow" else 30
        (error,) = sweep(tenant)
    subscription = Subscription.objects.get()
    assert (list(PullRequest.objects.values()), subscription.cursor) == (before, cursor)
    assert subscription.is_failing
    assert subscription.last_error == Connection.objects.get().last_error == str(error)
    assert ("rate limit" in str(error)) == (fault == "rate limited")

    transport.deadline = 30
    with time_machine.travel(subscription.next_sweep_at):
        assert sweep(tenant) == []
    assert (stored(pr).gate, Subscription.objects.get().is_failing) == ("merged", False)


def test_one_bad_repository_or_row_stops_no_other(tenant, github, repo):
    subscribe(tenant, "aardvark/missing")
    bad, good = repo.open_pull_request(), repo.open_pull_request()
    with github.inject(faults.rewrite(lambda body: body["data"]["repository"]["n1"].clear()), when="Items"):
        assert len(sweep(tenant)) == 2
    assert list(PullRequest.objects.values_list("number", flat=True)) == [good.number]
    sweep(tenant)
    assert stored(bad).gate == "awaiting_review"


def test_a_batch_that_fails_does_not_starve_the_next(tenant, github, repo):
    for _ in range(11):
        repo.open_pull_request()
    github.inject(faults.status(503), when="Items")
    assert len(sweep(tenant)) == 1
    assert PullRequest.objects.count() == 1


def test_a_slow_reply_does_not_replace_a_newer_one(tenant, github, repo):
    pr = repo.open_pull_request()
    sweep(tenant)

    def overtake():
        pr.check("lint", "failure")
        elsewhere(lambda: refresh(tenant.pk, "github", "acme/api", [pr.number]))

    github.inject(faults.after(overtake), when="Items")
    elsewhere(lambda: refresh(tenant.pk, "github", "acme/api", [pr.number]))
    assert stored(pr).gate == "checks_failed"


def test_a_personal_token_reads_an_enterprise_server(tenant, github):
    connect(tenant, "github", api_url=github.enterprise_url, secret=github.token)
    subscribe(tenant, "acme/api")
    pr = github.add_repo("acme/api", installed=False).open_pull_request()
    assert sweep(tenant) == []
    assert stored(pr).head_sha == pr.head_sha


def test_a_due_subscription_gets_one_task(tenant, repo):
    for _ in range(2):
        held.run(tasks.start_what_is_due, tenant.pk)
    assert held.run_held() == [tasks.sweep_subscription.name]
    assert Subscription.objects.get().last_success_at


def test_a_row_outside_every_subscription_stays_fresh_while_an_agent_owns_or_names_it(
    tenant, github, repo, agent, monkeypatch
):
    other = github.add_repo("acme/other")
    owned, named, forgotten = prs = [other.open_pull_request() for _ in range(3)]
    elsewhere(lambda: refresh(tenant.pk, "github", "acme/other", [1, 2, 3]))
    PullRequest.objects.filter(number=owned.number).update(owner=agent)
    monkeypatch.setattr(sweeps, "NAME_SOURCES", [lambda refs: {named.ref} & {*refs}])
    for pr in prs:
        pr.merge()
    with tenant_scope(tenant.pk):
        sweeps.request_unsubscribed_refreshes()
    run_refreshes(tenant)
    assert [stored(pr).gate for pr in (owned, named, forgotten)] == ["merged", "merged", "awaiting_review"]
