"""GitHub refusing one field, timing out, or limiting how much time Compass may take."""

import threading
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from forge.models import PullRequest, Subscription
from forge.providers import pacing, registry
from forge.providers.errors import RateLimitedError
from merge_queue.providers import Candidate
from merge_queue.providers.github import GitHubQueue
from tests.fakes import faults
from tests.fakes.github.accounts import APP_PERMISSIONS
from tests.fakes.github.limits import timeout_above
from tests.forge.factories import connect
from tests.forge.steps import stored, sweep
from tests.support.threads import elsewhere


@pytest.fixture
def pr(repo):
    pr = repo.open_pull_request(closes=[repo.open_issue()])
    pr.check("lint"), pr.review("ann"), pr.add_thread().resolve()
    return pr


def use_token(tenant, github, *, without=None):
    permissions = {name: level for name, level in APP_PERMISSIONS.items() if name != without}
    connect(tenant, "github", client_id="", secret=github.add_token("operator", permissions=permissions))


def test_a_token_that_cannot_read_check_runs_shows_them_as_unknown(tenant, github, pr, writer):
    pr.check("test", "failure"), pr.status("legacy")
    use_token(tenant, github, without="checks")
    assert sweep(tenant) == []
    row = stored(pr)
    assert (row.checks_state, row.gate, row.approval_coverage) == ("unknown", "checks_pending", "covered")
    assert row.gate_reason == "checks unknown: Compass has no permission to read them"
    assert 'part="checks"' in writer.call("forge_get_pull_request", ref=pr.ref)
    github.log.clear(), sweep(tenant)
    assert github.log.count("Items") == 0
    pr.status("legacy", "failure"), sweep(tenant)
    assert stored(pr).gate_reason == "legacy failed"


def test_a_token_that_cannot_read_issues_still_shows_pull_requests(tenant, github, pr):
    use_token(tenant, github, without="issues")
    (refusal,) = sweep(tenant)
    assert "A permission is missing to read repository.openIssues" in str(refusal)
    assert (stored(pr).gate, [*stored(pr).unreadable]) == ("awaiting_enqueue", ["closes"])
    assert Subscription.objects.get().cursor


@pytest.mark.parametrize("field", ["CheckSuite.app", "CheckSuite.workflowRun", "PullRequestReviewThread.resolvedBy"])
def test_a_refused_detail_changes_no_gate(tenant, github, repo, pr, field):
    repo.require_checks("main", "lint", app="github-actions")
    github.failing_fields = {field: "FORBIDDEN"}
    assert sweep(tenant) == []
    assert (stored(pr).gate, stored(pr).checks_state, stored(pr).unreadable) == ("awaiting_enqueue", "success", {})


@pytest.mark.parametrize(
    ("field", "part", "gate"),
    [
        ("PullRequest.statusCheckRollup", "checks", "awaiting_enqueue"),
        ("PullRequest.reviews", "reviews", "awaiting_review"),
        ("PullRequestReviewThreadConnection.nodes", "threads", "checks_pending"),
        ("PullRequest.closingIssuesReferences", "closes", "awaiting_enqueue"),
    ],
)
def test_a_part_that_fails_is_kept_named_and_read_again(tenant, github, pr, field, part, gate):
    sweep(tenant)
    before = getattr(stored(pr), part)
    github.failing_fields = {field: "INTERNAL"}
    pr.edit(title="Newer")
    assert sweep(tenant) == []
    row = stored(pr)
    assert (row.title, row.gate, getattr(row, part)) == ("Newer", gate, before)
    assert row.unreadable == {part: "GitHub failed to give them"}
    github.failing_fields = {}
    sweep(tenant)
    assert (stored(pr).gate, stored(pr).unreadable) == ("awaiting_enqueue", {})


def test_a_check_that_makes_no_sense_does_not_pass_for_none(tenant, github, pr):
    def garble(body):
        body["data"]["repository"]["n2"]["statusCheckRollup"]["contexts"]["nodes"][-1] = {"name": 7}

    pr.check("test", "failure")
    github.inject(faults.rewrite(garble), when="Items")
    assert sweep(tenant) == []
    assert (stored(pr).gate, stored(pr).checks_state) == ("checks_pending", "unknown")


def test_two_workflows_of_one_name_do_not_hide_each_others_failure(tenant, pr):
    pr.check("test", "failure", file="api.yml"), pr.check("test", file="web.yml")
    sweep(tenant)
    assert stored(pr).gate_reason == "test failed"


@pytest.mark.parametrize("status", [502, 200])
def test_a_query_that_times_out_is_sent_again_smaller_and_stays_so(tenant, github, repo, writer, status):
    prs = [repo.open_pull_request() for _ in range(7)]
    for index in range(12):
        prs[0].check(f"shard {index}")
    prs[0].touch("app.py")
    github.inject(timeout_above(1500, status=status), times=None)
    assert sweep(tenant) == []
    assert (PullRequest.objects.count(), len(stored(prs[0]).checks)) == (7, 12)
    assert prs[0].ref in writer.call("forge_list_pull_requests", repo="acme/api", paths=["app.py"])
    github.log.clear()
    assert sweep(tenant, full=True) == []
    assert all(exchange.reply.json["data"] for exchange in github.log)


def test_a_pull_request_that_always_times_out_spares_the_others(tenant, github, repo):
    for _ in range(4):
        repo.open_pull_request()
    github.inject(faults.status(504), times=None, when=lambda request: "n3:" in (request.document or ""))
    assert len(sweep(tenant)) == 1
    assert sorted(PullRequest.objects.values_list("number", flat=True)) == [1, 2, 4]


def test_the_merge_queue_is_asked_about_fewer_after_a_timeout(tenant, github, repo):
    candidates = [Candidate(repo.open_pull_request().number) for _ in range(7)]
    github.inject(timeout_above(10), times=None)
    queue = GitHubQueue(registry.code_host(tenant.pk, "github").api)
    assert len(elsewhere(lambda: queue.entries("acme/api", "main", candidates))) == 7


def test_only_as_many_sweeps_ask_at_once_as_fit_while_other_calls_go_ahead(monkeypatch):
    """Each of eight queries may take GitHub ten seconds, and only two of those fit."""
    monkeypatch.setattr(pacing, "LONGEST_WAIT", 0)
    bucket, all_tried = uuid4().hex, threading.Barrier(8)

    def query(_):
        try:
            with pacing.in_background(), pacing.counted("GitHub", bucket):
                all_tried.wait()
                return True
        except RateLimitedError:
            with pacing.counted("GitHub", bucket):
                all_tried.wait()
            return False

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(query, range(8))) == 2


def test_a_sweep_stays_away_while_githubs_time_is_used_up(tenant, github, pr, monkeypatch):
    sweep(tenant), github.log.clear()
    monkeypatch.setattr(pacing, "LONGEST_WAIT", 0)
    bucket = registry.code_host(tenant.pk, "github").api.identity.caller_for("acme/api").bucket
    with pacing.counted("GitHub", bucket), pacing.counted("GitHub", bucket):
        assert ([type(error) for error in sweep(tenant)], len(github.log)) == ([RateLimitedError], 0)
    assert sweep(tenant) == []


def test_a_reply_is_not_lost_in_the_token_owners_pending_review(tenant, github, pr, writer):
    use_token(tenant, github)
    thread = pr.threads[0]
    reply = {"ref": pr.ref, "thread_id": thread.node_id, "body": "Done"}
    pending = pr.review("operator", "pending")
    assert "has a pending review" in writer.refused("forge_reply_to_thread", **reply)
    assert len(thread.comments) == 1
    pending.state = "commented"
    writer.call("forge_reply_to_thread", **reply)
    assert [comment.pending for comment in thread.comments] == [False, False]

    begin = faults.before(lambda: pr.review("operator", "pending"))
    github.inject(begin, when=lambda request: request.operation == "Reply")
    assert "Nobody sees it until" in writer.refused("forge_reply_to_thread", **reply | {"body": "And this"})
