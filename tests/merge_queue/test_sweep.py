import pytest

from compass.core.tenancy import tenant_scope
from forge.models import Connection
from forge.signals import pull_request_observed
from merge_queue import services
from merge_queue.models import MergeQueue
from merge_queue.schemas import parse_queues
from tests.fakes import faults
from tests.forge.factories import connect
from tests.forge.steps import deliver, deliver_all, run_refreshes, stored, sweep


def use_queues(tenant, text):
    with tenant_scope(tenant.pk):
        services.replace_queues(parse_queues(text))


@pytest.fixture
def queue(tenant, repo, trunk):
    connect(tenant, "trunk", api_url=trunk.api_url, secret=trunk.token)
    use_queues(tenant, "acme/api=trunk:main")
    return trunk.add_queue("acme/api")


@pytest.fixture
def pr(repo):
    pr = repo.open_pull_request()
    pr.review("ann")
    return pr


@pytest.fixture
def gates():
    """The gate after each announced change."""
    seen = []

    def note(pull_request, changed, **_):
        seen.extend([pull_request.gate] * changed)

    pull_request_observed.connect(note)
    yield seen
    pull_request_observed.disconnect(note)


def test_only_a_change_of_entry_is_announced(tenant, queue, pr, gates):
    for state in ("pending", None, "pending_failure", None, "cancelled"):
        state and queue.set(pr.number, state, sha=pr.head_sha)
        assert sweep(tenant) + run_refreshes(tenant) == []
    assert gates == ["awaiting_enqueue", "queued", "queue_failed", "queue_removed"]


def test_a_failure_stops_mattering_after_a_push(tenant, queue, pr):
    queue.set(pr.number, "failed", sha=pr.head_sha)
    sweep(tenant)
    assert (stored(pr).gate, stored(pr).merge_queue_state) == ("queue_failed", "failed")
    pr.push()
    sweep(tenant)
    assert (stored(pr).gate, stored(pr).merge_queue_state) == ("awaiting_review", None)


@pytest.mark.parametrize("fault", [faults.status(500), faults.html(), faults.wrong_shape({})])
def test_an_error_keeps_the_last_entry_and_fails_no_refresh(tenant, trunk, queue, pr, fault):
    queue.set(pr.number, "testing", sha=pr.head_sha)
    sweep(tenant)
    trunk.inject(fault, times=None)
    pr.edit(title="Still read")
    assert len(sweep(tenant)) == 1
    assert (stored(pr).title, stored(pr).gate) == ("Still read", "queued")
    assert MergeQueue.objects.get().is_failing
    assert [each.service for each in Connection.objects.all() if each.is_failing] == ["trunk"]


@pytest.mark.slow
def test_trunk_is_asked_in_fifties_and_only_about_its_branch(tenant, trunk, repo, queue):
    for _ in range(51):
        repo.open_pull_request()
    repo.open_pull_request(base="release")
    sweep(tenant)
    assert [len(request.json["prs"]) for request in trunk.log.requests()] == [50, 1]


def test_without_a_queue_there_is_no_entry_and_no_call(tenant, github, trunk, queue, pr):
    queue.set(pr.number, "pending", sha=pr.head_sha)
    sweep(tenant)
    use_queues(tenant, "")
    trunk.log.clear()
    sweep(tenant, full=True), run_refreshes(tenant)
    assert (stored(pr).gate, len(trunk.log), github.log.count("Queue")) == ("awaiting_enqueue", 0, 0)


def test_a_merge_by_hand_is_not_reported_as_a_removal(tenant, trunk, queue, pr, gates):
    queue.set(pr.number, "pending", sha=pr.head_sha)
    sweep(tenant)
    trunk.inject(faults.before(lambda: (pr.merge(), queue.set(pr.number, "cancelled"))))
    sweep(tenant)
    assert set(gates) == {"awaiting_enqueue", "queued", "merged"}


def test_sweeps_alone_follow_githubs_queue(tenant, pr):
    use_queues(tenant, "acme/api=github:main")
    for change, state in [
        (lambda: None, None),
        (pr.enqueue, "queued"),
        (lambda: pr.enqueue("awaiting_checks"), "testing"),
        (lambda: pr.dequeue("failed_checks"), "failed"),
        (pr.enqueue, "queued"),
        (pr.merge, "merged"),
    ]:
        change()
        assert sweep(tenant) + run_refreshes(tenant) == []
        assert stored(pr).merge_queue_state == state


@pytest.mark.parametrize("order", [1, -1])
def test_leaving_githubs_queue_by_merging_is_a_merge_in_either_order(application, tenant, github, pr, gates, order):
    use_queues(tenant, "acme/api=github:main")
    pr.enqueue()
    deliver_all(tenant, github), run_refreshes(tenant)
    pr.merge()
    for delivery in github.outbox.take()[::order]:
        deliver(tenant, delivery)
        run_refreshes(tenant), run_refreshes(tenant)
    assert list(dict.fromkeys(gates)) == ["awaiting_enqueue", "queued", "merged"]
