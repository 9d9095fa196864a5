"""Gates under Gitea's branch protection, each compared with what Gitea does when asked to merge."""

import pytest

from forge.providers.gitea import globs
from tests.forge.steps import stored, sweep
from tests.gitea.site import COMPASS
from tests.support.clients import eventually


@pytest.fixture
def agrees(tenant):
    def check(pr, reason=None):
        """Without `reason`, both must allow the merge."""
        eventually(lambda: pr.would_merge() == (not reason))  # Gitea catches up with a push in the background.
        assert sweep(tenant) == []
        assert (stored(pr).gate == "awaiting_enqueue") == (not reason), stored(pr).gate_reason
        assert reason in (None, stored(pr).gate_reason)

    return check


def test_required_checks_are_patterns(gitea_repo, agrees):
    gitea_repo.require_checks("main")
    pr = gitea_repo.open_pull_request()
    pr.review("ann")
    agrees(pr, "waiting for any check")
    gitea_repo.require_checks("main", "ci/*", "{unit,e2e} (push)")
    pr.status("ci/docs/links", "failure"), pr.status("optional", "failure")
    agrees(pr, "ci/docs/links failed")
    pr.status("ci/docs/links", "skipped")
    agrees(pr, "waiting for {unit,e2e} (push)")
    pr.status("unit (push)", "warning")
    agrees(pr)


def test_every_other_rule_is_named(gitea_repo, agrees, tenant):
    repo = gitea_repo
    repo.protect(required_approvals=1, block_on_official_review_requests=True, protected_file_patterns="x; Keys/**.pem")
    pr = repo.open_pull_request(path="keys/old/a.pem")
    repo.admit("visitor", "read"), pr.review("visitor")
    agrees(pr, "no approval yet")
    pr.review("ann"), pr.call("POST", "/requested_reviewers", reviewers=["bob"])
    agrees(pr, "blocked until bob has reviewed")
    pr.review("bob")
    agrees(pr, "blocked by a change to a protected file")
    repo.protect(protected_file_patterns="*.pem", require_signed_commits=True)
    agrees(pr, "main takes only signed commits, and Gitea has no key to sign the merge")
    repo.protect(require_signed_commits=False, block_on_outdated_branch=True), repo.commit("main")
    agrees(pr, "must be brought up to date with main")

    repo.admit(COMPASS, "write")
    agrees(pr, "it is behind, and Compass cannot read whether the rules of main allow that")
    repo.admit(COMPASS, "admin"), repo.protect(block_on_outdated_branch=False)
    first = repo.open_issue()
    repo.call("POST", f"/issues/{pr.number}/dependencies", owner=repo.owner, repo="Web", index=first.number)
    agrees(pr, "blocked by an open dependency")
    first.close()
    agrees(pr)


@pytest.mark.parametrize(
    ("pattern", "name", "separators", "expected"),
    [
        ("ci/*", "ci/a/b", "", True),
        ("ci/*", "ci/a/b", "./", False),
        ("ci/**", "ci/a/b.py", "./", True),
        ("test (3.1?)", "test (3.12)", "", True),
        ("test (3.1?)", "test (3x12)", "", False),
        ("shard [0-4]", "shard 3", "", True),
        ("shard [!0-4]", "shard 3", "", False),
        ("{a,b{c,d}}", "bd", "", True),
        ("a,b}", "a", "", False),
        (r"\*", "x", "", False),
        ("{open", "{open", "", True),
        ("[z-a]", "b", "", False),
    ],
)
def test_patterns(pattern, name, separators, expected):
    assert globs.matches(pattern, name, separators=separators) is expected
