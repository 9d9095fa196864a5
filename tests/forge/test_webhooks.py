from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from forge import refreshes, tasks
from forge.models import Connection, PendingRefresh, PullRequest, Subscription
from forge.webhooks import is_signed
from tests.fakes import faults
from tests.fakes.github import primary_rate_limit
from tests.fakes.github.webhooks import GitHubDelivery
from tests.forge.factories import connect
from tests.forge.steps import WEBHOOK_SECRET, deliver, deliver_all, run_refreshes, stored, sweep
from tests.support import tasks as held
from tests.support.clients import Http

pytestmark = pytest.mark.usefixtures("application")


@pytest.fixture
def opened(github, repo):
    """The webhook of a new pull request."""
    repo.open_pull_request("100% + ünïcode & more")
    return github.outbox.take()[0]


def test_githubs_published_signature_is_accepted():
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert is_signed(b"Hello, World!", WEBHOOK_SECRET, signature, "sha256=")
    assert not is_signed(b"Hello, World!", WEBHOOK_SECRET, "sha256=é", "sha256=")


@pytest.mark.parametrize("form", [False, True])
def test_a_webhook_is_answered_without_a_call_and_believed_in_nothing(tenant, github, opened, form):
    opened.payload["pull_request"] |= {"title": "Something else", "merged": True}
    assert deliver(tenant, opened, form=form).status_code == 200
    assert len(github.log) == 0
    run_refreshes(tenant)
    assert (stored("acme/api#1").title, stored("acme/api#1").gate) == ("100% + ünïcode & more", "awaiting_review")


def test_a_bad_signature_stores_nothing(tenant, new_tenant, opened):
    before = Connection.objects.values().get()
    answers = [deliver(tenant, opened, "another secret"), deliver(tenant, opened, ""), deliver(new_tenant(), opened)]
    assert Connection.objects.values().get() == before
    connect(tenant, "github", webhook_secret="")
    answers += [deliver(tenant, opened), deliver(tenant, opened, ""), deliver(type(tenant)(slug="nobody"), opened)]
    assert {(answer.status_code, answer.text) for answer in answers} == {(401, answers[0].text)}
    assert (PendingRefresh.objects.count(), held.take()) == (0, [])


@pytest.mark.parametrize(
    "payload",
    [
        [],
        {"repository": "acme/api"},
        {"repository": {"full_name": "acme/api"}, "pull_request": {"number": 2**40}, "sha": "\0", "ref": "\ud800"},
        {"repository": {"full_name": "acme/unsubscribed", "id": 1}, "pull_request": {"number": 1}},
    ],
)
def test_a_signed_webhook_about_nothing_that_is_followed_leaves_no_hint(tenant, repo, payload):
    for event in ("pull_request", "status", "push", "star"):
        assert deliver(tenant, GitHubDelivery(event, payload)).status_code == 200
    assert not PendingRefresh.objects.exists()


def test_only_post_is_taken(tenant):
    assert Http().request("GET", f"/webhooks/github/{tenant.slug}").status_code == 405


def test_checks_and_statuses_find_a_forks_pull_request_by_its_head(tenant, github, repo):
    pr = repo.open_pull_request(fork=True)
    deliver_all(tenant, github)
    pr.check("lint", "queued")
    deliver_all(tenant, github)
    assert stored(pr).gate == "checks_pending"
    pr.status("legacy", "failure")
    deliver_all(tenant, github)
    assert stored(pr).gate_reason == "legacy failed"


def test_a_push_to_the_base_finds_the_new_conflict(tenant, github, repo):
    pr = repo.open_pull_request()
    deliver_all(tenant, github)
    pr.conflict()
    deliver_all(tenant, github)
    assert stored(pr).gate == "conflicts"


def test_a_webhook_that_arrives_during_the_read_causes_another(tenant, github, repo):
    pr = repo.open_pull_request()

    def fail_meanwhile():
        pr.status("lint", "failure")
        deliver(tenant, *github.outbox.take())

    github.inject(faults.after(fail_meanwhile), when="Items")
    deliver_all(tenant, github)
    assert stored(pr).gate == "awaiting_review"
    run_refreshes(tenant)
    assert stored(pr).gate == "checks_failed"


def test_a_burst_is_read_once_it_has_ended_or_has_lasted_too_long(tenant, github, opened):
    def let_pass(time):
        clock.shift(time)
        for _, arguments, _ in held.take():
            held.run(refreshes.run_pending_refresh, *arguments)

    with time_machine.travel(timezone.now(), tick=False) as clock:
        for _ in range(15):
            deliver(tenant, opened)
            let_pass(refreshes.QUIET * 0.9)
        assert github.log.count("Items") == 1
        let_pass(refreshes.QUIET)
    assert (github.log.count("Items"), PendingRefresh.objects.count()) == (2, 0)


@pytest.mark.parametrize(("fault", "pause"), [(faults.status(503), 5), (primary_rate_limit(900), 900)])
def test_a_failed_read_is_tried_again_when_its_time_comes(tenant, github, opened, fault, pause):
    Subscription.objects.update(next_sweep_at=timezone.now() + timedelta(days=1))
    github.inject(fault, when="Items")
    with time_machine.travel(timezone.now(), tick=False) as clock:
        deliver(tenant, opened)
        assert len(run_refreshes(tenant)) == 1
        for seconds, rows in ((pause - 2, 0), (4, 1)):
            clock.shift(seconds)
            held.take()
            held.run(tasks.start_what_is_due, tenant.pk)
            held.run_held(delayed=True)
            assert PullRequest.objects.count() == rows


def test_the_hint_of_a_worker_that_died_is_taken_over(tenant, github, opened):
    deliver(tenant, opened)
    PendingRefresh.objects.update(claimed=["1"], targets=[], claimed_until=timezone.now() + refreshes.CLAIM)
    run_refreshes(tenant)
    assert not PullRequest.objects.exists()
    with time_machine.travel(timezone.now() + refreshes.CLAIM):
        run_refreshes(tenant)
    assert PullRequest.objects.exists()


def test_installing_the_app_retries_what_was_failing(tenant, github, repo):
    github.installations["acme"].uninstall()
    assert "not installed on acme" in str(*sweep(tenant))
    github.install("acme")
    deliver_all(tenant, github)
    assert Subscription.objects.get().next_sweep_at <= timezone.now()
