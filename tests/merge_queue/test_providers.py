from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from forge.providers.errors import NotFoundError, PermanentError
from forge.providers.github import GitHubApi, PersonalToken
from merge_queue.providers import Candidate
from merge_queue.providers.github import GitHubQueue
from merge_queue.providers.trunk import Trunk


def read_trunk(trunk, *numbers, token=None):
    provider = Trunk(trunk.api_url, token or trunk.token, github_host="github.com")
    return provider.entries("acme/api", "main", [Candidate(number) for number in numbers])


@pytest.mark.parametrize(
    ("word", "submitted", "state", "may_recover"),
    [
        ("not_ready", True, "queued", False),
        ("pending", True, "queued", False),
        ("TESTING", True, "testing", False),
        ("tests_passed", True, "testing", False),
        ("pending_failure", True, "failed", True),
        ("failed", False, "failed", False),
        ("cancelled", False, "removed", False),
        ("merged", False, "merged", False),
        ("testing", False, "removed", False),
        ("pending_failure", False, "removed", False),
        (None, True, "queued", False),
    ],
)
def test_trunks_states(trunk, word, submitted, state, may_recover):
    trunk.add_queue("acme/api").set(7, word, submitted=submitted, sha="abc")
    entry = read_trunk(trunk, 7)[7]
    assert (entry.state, entry.may_recover, entry.head_sha) == (state, may_recover, "abc")


@pytest.mark.parametrize("has_batch_endpoint", [True, False])
def test_a_pull_request_never_submitted_to_trunk_has_no_entry(trunk, has_batch_endpoint):
    trunk.has_batch_endpoint = has_batch_endpoint
    trunk.add_queue("acme/api").set(7, "pending")
    entries = read_trunk(trunk, 7, 8)
    assert (entries[7].state, entries[8]) == ("queued", None)


def test_a_wrong_queue_or_token_is_an_error_and_not_an_empty_queue(trunk):
    with pytest.raises(NotFoundError, match="no queue for main in acme/api"):
        read_trunk(trunk, 7)
    with pytest.raises(PermanentError, match="Trunk refused the credentials"):
        read_trunk(trunk, 7, token="wrong")


@pytest.fixture
def pr(github):
    return github.add_repo("acme/api").open_pull_request()


def read_github(pr, last=None):
    provider = GitHubQueue(GitHubApi(pr.fake.url, PersonalToken(pr.fake.token)))
    return provider.entries("acme/api", "main", [Candidate(pr.number, last)])[pr.number]


@pytest.mark.parametrize(
    ("word", "state"),
    [("queued", "queued"), ("awaiting_checks", "testing"), ("locked", "testing"), ("unmergeable", "failed")],
)
def test_githubs_states(pr, word, state):
    assert read_github(pr) is None
    pr.enqueue(word)
    assert read_github(pr).state == state


@pytest.mark.parametrize(
    ("reason", "state"),
    [("manual", "removed"), (None, "removed"), ("failed_checks", "failed"), ("CI_TIMEOUT", "failed")],
)
def test_the_reason_for_leaving_githubs_queue_tells_failure_from_removal(pr, reason, state):
    pr.enqueue()
    pr.dequeue(reason)
    entry = read_github(pr)
    assert (entry.state, entry.head_sha) == (state, pr.head_sha)


def test_leaving_by_merging_is_no_removal_even_before_the_merge_shows(pr):
    pr.enqueue()
    pr.dequeue("merged")
    assert read_github(pr).state == "testing"
    pr.merge()
    assert read_github(pr).state == "merged"


def test_a_removal_stays_about_the_head_that_was_queued(pr):
    pr.enqueue()
    queued = read_github(pr)
    pr.push()
    assert read_github(pr, read_github(pr, queued)).head_sha == queued.head_sha


def test_a_removal_first_seen_after_a_later_push_is_no_entry(pr):
    pr.enqueue()
    pr.dequeue("failed_checks")
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=1)):
        pr.push()
    assert read_github(pr) is None
