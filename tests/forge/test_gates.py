from dataclasses import replace
from datetime import UTC, datetime
from itertools import combinations

import pytest

from forge.checks import ChecksState, ChecksVerdict
from forge.gates import Facts, decide
from forge.observations import ForgeState, MergeRules, Part, QueueEntry, QueueState
from forge.reviews import Coverage, ReviewsVerdict

APPROVED = ReviewsVerdict(coverage=Coverage.COVERED, approved_by=("ann",))
READY = Facts(
    state=ForgeState.OPEN,
    draft=False,
    head_sha="head",
    base_branch="main",
    mergeable_state="clean",
    checks=ChecksVerdict(ChecksState.SUCCESS),
    reviews=APPROVED,
    unresolved_threads=0,
    queue=None,
)


def entry(state, head_sha="head", **more):
    return QueueEntry(
        state=QueueState(state), provider_state=state, changed_at=datetime.now(UTC), head_sha=head_sha, **more
    )


# In order of precedence.
TABLE = [
    ("merged", "merged into main", {"state": ForgeState.MERGED}),
    ("merged", "merged into main", {"queue": entry("merged")}),
    ("closed", "closed without merging", {"state": ForgeState.CLOSED}),
    ("queued", "waiting in the merge queue", {"queue": entry("queued")}),
    ("queued", "being tested in the merge queue", {"queue": entry("testing")}),
    ("queue_failed", "failed in the merge queue", {"queue": entry("failed")}),
    ("queue_failed", "failed in the merge queue, but may still recover", {"queue": entry("failed", may_recover=True)}),
    ("queue_removed", "removed from the merge queue", {"queue": entry("removed")}),
    ("draft", "not marked ready for review", {"draft": True}),
    ("conflicts", "conflicts with main", {"mergeable_state": "dirty"}),
    ("checks_failed", "lint failed", {"checks": ChecksVerdict(ChecksState.FAILURE, "lint failed")}),
    ("checks_pending", "waiting for lint", {"checks": ChecksVerdict(ChecksState.PENDING, "waiting for lint")}),
    ("changes_requested", "bob asked for changes", {"reviews": ReviewsVerdict(changes_requested_by=("bob",))}),
    ("awaiting_review", "no approval yet", {"reviews": ReviewsVerdict()}),
    ("awaiting_review", "approved before the last push", {"reviews": ReviewsVerdict(coverage=Coverage.STALE)}),
    ("awaiting_review", "an approval may have been dismissed", {"reviews": ReviewsVerdict(coverage=Coverage.UNKNOWN)}),
    ("awaiting_review", "1 of 2 approvals", {"rules": MergeRules(approvals=2)}),
    ("awaiting_review", "needs another approval", {"reviews_satisfied": False}),
    ("changes_requested", "approved, with 2 unresolved threads", {"unresolved_threads": 2}),
    ("checks_pending", "threads unknown: timeout", {"unreadable": {Part.THREADS: "timeout"}}),
    ("checks_pending", "must be brought up to date with main", {"mergeable_state": "behind"}),
    ("checks_pending", "blocked by a rule of main", {"mergeable_state": "blocked"}),
    ("awaiting_enqueue", "approved by ann", {}),
]


@pytest.mark.parametrize(("gate", "reason", "facts"), TABLE, ids=[row[1] for row in TABLE])
def test_each_row_of_the_table(gate, reason, facts):
    assert decide(replace(READY, **facts)) == (gate, reason)


def test_every_row_wins_over_every_later_one_that_can_hold_with_it():
    for (gate, reason, earlier), (_, _, later) in combinations(TABLE, 2):
        if not earlier.keys() & later.keys():
            assert decide(replace(READY, **earlier, **later)) == (gate, reason), later


def test_one_objection_outweighs_an_approval():
    reviews = replace(APPROVED, changes_requested_by=("bob",), pushed_since_changes_requested=True)
    assert decide(replace(READY, reviews=reviews)) == (
        "changes_requested",
        "bob asked for changes before the last push",
    )


@pytest.mark.parametrize("state", ["failed", "removed"])
def test_leaving_the_queue_is_forgotten_after_a_push(state):
    assert decide(replace(READY, queue=entry(state, head_sha="older"))).gate == "awaiting_enqueue"


@pytest.mark.parametrize("mergeable_state", ["unknown", "unstable", "has_hooks", "something_new"])
def test_other_merge_states_stop_nothing(mergeable_state):
    assert decide(replace(READY, mergeable_state=mergeable_state)).gate == "awaiting_enqueue"


def test_a_repository_without_checks_can_be_ready():
    assert decide(replace(READY, checks=ChecksVerdict(ChecksState.NONE))).gate == "awaiting_enqueue"


OWNERS = MergeRules(reviewers=("a code owner",))
SCANNED = MergeRules(others=("code scanning", "a required workflow"))


@pytest.mark.parametrize(
    ("rules", "reviews_satisfied", "mergeable_state", "gate", "reason"),
    [
        (replace(OWNERS, approvals=2), False, "blocked", "awaiting_review", "1 of 2 approvals"),
        (replace(OWNERS, approvals=1), False, "blocked", "awaiting_review", "needs a code owner"),
        (OWNERS, None, "blocked", "awaiting_review", "needs a code owner"),
        (OWNERS, None, "clean", "awaiting_enqueue", "approved by ann"),
        (replace(OWNERS, approvals=2), True, "clean", "awaiting_enqueue", "approved by ann"),
        (SCANNED, True, "blocked", "checks_pending", "blocked by code scanning or a required workflow"),
        (SCANNED, None, "unknown", "checks_pending", "the rules of main have not been checked yet"),
        (SCANNED, None, "clean", "awaiting_enqueue", "approved by ann"),
    ],
)
def test_the_forges_own_rules_are_named(rules, reviews_satisfied, mergeable_state, gate, reason):
    facts = replace(READY, rules=rules, reviews_satisfied=reviews_satisfied, mergeable_state=mergeable_state)
    assert decide(facts) == (gate, reason)


@pytest.mark.parametrize(("mergeable_state", "gate"), [("clean", "awaiting_enqueue"), ("unstable", "checks_pending")])
def test_unknown_checks_pass_only_when_the_forge_says_that_all_did(mergeable_state, gate):
    facts = replace(READY, checks=ChecksVerdict(ChecksState.UNKNOWN), mergeable_state=mergeable_state)
    assert decide(facts).gate == gate
