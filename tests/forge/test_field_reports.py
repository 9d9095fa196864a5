"""Faults that other tools were reported to have, from the fake GitHub through to the stored row."""

import pytest

from tests.fakes import faults
from tests.fakes.wire import json_reply
from tests.forge.steps import run_refreshes, stored, sweep

REFUSED = faults.reply(json_reply({"message": "Resource not accessible by integration"}, 403))


@pytest.fixture
def pr(repo):
    return repo.open_pull_request()


@pytest.fixture
def row(tenant, pr):
    def swept():
        assert sweep(tenant) == []
        return stored(pr)

    return swept


def checks(row):
    return [(check["name"], check["result"], check["required"]) for check in row.checks]


@pytest.mark.parametrize("source", ["ruleset", "protection"])
def test_a_required_check_that_never_started_is_pending(repo, pr, row, source):
    repo.require_checks("main", "lint", "integration", source=source)
    pr.check("lint"), pr.review("ann")
    assert (row().gate, row().gate_reason) == ("checks_pending", "waiting for integration")
    assert checks(row()) == [("integration", "expected", True), ("lint", "success", True)]


@pytest.mark.parametrize(("merge_state", "gate"), [("blocked", "checks_pending"), ("clean", "awaiting_enqueue")])
def test_no_checks_is_no_success_while_the_required_names_are_unreadable(github, pr, row, merge_state, gate):
    github.inject(REFUSED, times=None, when="/branches/")
    pr.review("ann")
    pr.merge_state_override = merge_state
    assert row().gate == gate


def test_a_superseded_run_does_not_keep_it_red(pr, row):
    pr.check("test", "cancelled")
    assert row().checks_state == "failure"
    newest = pr.check("test", "success")
    assert [(check["result"], check["check_run_id"]) for check in row().checks] == [("success", newest.id)]


def test_a_skipped_required_check_passes_and_a_failed_optional_one_only_shows(repo, pr, row):
    repo.require_checks("main", "build")
    pr.check("build", "skipped"), pr.check("coverage", "failure"), pr.review("ann")
    assert row().gate == "awaiting_enqueue"
    assert ("coverage", "failure", False) in checks(row())


def test_a_ruleset_counts_although_classic_protection_is_refused(github, repo, row):
    repo.require_checks("main", "ci")
    github.inject(REFUSED, times=None, when="/api/branches/main")
    assert (checks(row()), row().requirements_known) == ([("ci", "expected", True)], False)


def test_the_rules_of_one_of_githubs_own_stacks_come_from_its_base(tenant, repo, pr):
    repo.require_checks("main", "ci")
    upper = repo.open_pull_request(base=pr.head)
    repo.stack(pr, upper)
    sweep(tenant)
    assert stored(upper).gate_reason == "waiting for ci"


@pytest.mark.parametrize(
    ("verdict", "gate"), [("approved", "awaiting_enqueue"), ("changes_requested", "changes_requested")]
)
def test_a_comment_leaves_a_verdict_standing(pr, row, verdict, gate):
    pr.review("ann", verdict), pr.review("ann", "commented"), pr.review("ann", "pending")
    assert row().gate == gate


def test_dismissed_approvals_stop_counting(pr, row):
    reviews = [pr.review("ann"), pr.review("bob")]
    assert row().gate == "awaiting_enqueue"
    for review in reviews:
        pr.dismiss(review)
    assert (row().gate, row().approval_coverage) == ("awaiting_review", "none")


def test_bots_and_outsiders_approve_nothing(pr, row):
    pr.review("reviewer[bot]"), pr.review("passer-by", can_push=False), pr.review(None)
    assert (row().gate, row().in_review) == ("awaiting_review", True)


def test_an_approval_that_github_moves_to_a_rebased_head_is_stale(pr, row):
    pr.review("ann")
    pr.push(force=True, rewrite_reviews=True)
    assert (row().reviews[0]["commit"], row().stale_approval) == (pr.head_sha, True)
    pr.review("ann")
    assert (row().approval_coverage, row().stale_approval) == ("covered", False)


def test_a_commit_made_before_an_approval_but_pushed_after_it_is_not_covered(pr, row):
    approval = pr.review("ann")
    pr.push()
    pr.head_commit.committed_at = approval.created_at.replace(year=2020)
    assert (row().gate, row().gate_reason) == ("awaiting_review", "approved before the last push")


@pytest.mark.parametrize(("conflicting", "settled"), [(False, "awaiting_review"), (True, "conflicts")])
def test_mergeability_that_is_not_known_yet_is_read_again_soon(tenant, repo, pr, row, conflicting, settled):
    repo.require_approvals("main")
    pr.conflicting = conflicting
    pr.compute_mergeability(reads=2)
    first = row()
    assert (first.mergeable_state, first.gate) == ("unknown", "awaiting_review")
    run_refreshes(tenant)
    assert (stored(pr).mergeable_state, stored(pr).gate) == ("dirty" if conflicting else "blocked", settled)


@pytest.mark.parametrize("source", ["ruleset", "protection"])
def test_every_approval_that_the_rules_want_is_waited_for(repo, pr, row, source):
    repo.require_approvals("main", 2, code_owners=["cy"], source=source)
    for reviewer, gate, reason in [
        ("ann", "awaiting_review", "1 of 2 approvals"),
        ("bob", "awaiting_review", "needs a code owner"),
        ("cy", "awaiting_enqueue", "approved by ann, bob, cy"),
    ]:
        pr.review(reviewer)
        assert (row().gate, stored(pr).gate_reason) == (gate, reason)


@pytest.mark.parametrize(
    ("rule", "source", "words"),
    [
        ("workflows", "ruleset", "a required workflow"),
        ("code_scanning", "ruleset", "code scanning"),
        ("required_deployments", "ruleset", "a required deployment"),
        ("required_signatures", "protection", "a rule that commits be signed"),
        ("required_deployments", "protection", "a rule of main"),
        ("invented_next_year", "ruleset", "a rule of main"),
    ],
)
def test_any_other_rule_blocks_until_it_is_met_although_nothing_else_changes(repo, pr, row, rule, source, words):
    repo.require("main", rule, source=source)
    pr.check("lint"), pr.review("ann")
    assert (row().gate, stored(pr).gate_reason) == ("checks_pending", f"blocked by {words}")
    pr.rules_met.add(rule)
    assert row().gate == "awaiting_enqueue"
