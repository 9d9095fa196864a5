"""Each Celery queue has a worker of its own, and what waits on one is counted."""

import socket
import threading
from fnmatch import fnmatch

import pytest
from prometheus_client.parser import text_string_to_metric_families

from compass import settings as product
from compass.core.celery import app
from compass.core.encryption import encrypt
from compass.inbox.models import Destination
from compass.inbox.tasks import send_test
from compass.ops import heartbeats, tasks
from compass.ops.process import WORKER_THREADS
from forge.tasks import sweep_subscription
from tests.fakes import faults
from tests.forge.factories import subscribe
from tests.support.clients import Http, eventually


def assert_served(queues):
    before = {queue: heartbeats.last(queue) for queue in queues}
    for queue in queues:
        tasks.record_heartbeat.apply_async([queue], queue=queue)
    eventually(lambda: all(heartbeats.last(queue) != before[queue] for queue in queues))


def metric(server, name):
    families = text_string_to_metric_families(Http("scraper", server.url).request("GET", "/metrics").text)
    return {each.labels.get("queue"): each.value for family in families for each in family.samples if each.name == name}


def test_a_hung_forge_delays_no_other_queue_and_its_backlog_is_counted(server, tenant, github, repo):
    hung, release = threading.Semaphore(0), threading.Event()
    names = [github.add_repo(f"acme/r{number}") and f"acme/r{number}" for number in range(WORKER_THREADS)]
    subscriptions = [subscribe(tenant, name) for name in names]
    stall = faults.before(lambda: (hung.release(), release.wait(60)))
    with github.inject(stall, times=None, when=lambda request: request.path.endswith("/installation")):
        try:
            for subscription in subscriptions:
                sweep_subscription.delay(tenant.pk, subscription.pk)
            assert all(hung.acquire(timeout=20) for _ in subscriptions)
            for _ in range(100):
                tasks.record_heartbeat.apply_async(["sweeps"], queue="sweeps")
            assert_served(set(product.CELERY_TASK_QUEUES) - {"sweeps"})
            assert metric(server, "compass_queued_tasks")[None] >= 100
            assert metric(server, "compass_queue_length")["sweeps"] >= 100 - 4 * WORKER_THREADS
        finally:
            release.set()
    eventually(lambda: all(each.refresh_from_db() or each.last_success_at for each in subscriptions))
    eventually(lambda: metric(server, "compass_queue_length")["sweeps"] == 0)


def test_a_hung_notifier_delays_no_other_queue(server, tenant, user):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(20)
        url = f"json://127.0.0.1:{silent.getsockname()[1]}/?rto=60"
        destination = Destination.objects.create(tenant=tenant, user=user, url=encrypt(url))
        for _ in range(WORKER_THREADS):
            send_test.delay(tenant.pk, destination.pk)
        with silent.accept()[0]:
            assert_served(set(product.CELERY_TASK_QUEUES) - {"notifications"})
            assert Destination.objects.get().failed_at is None
    eventually(lambda: Destination.objects.get().failed_at)


def test_a_message_sent_under_a_tasks_released_name_is_run(server):
    before = heartbeats.last("compass")
    app.send_task("compass.ops.tasks.note_pulse")
    eventually(lambda: heartbeats.last("compass") != before)


def test_a_worker_for_some_queues_leaves_the_others_to_be_reported(installation, on_the_tests_servers):
    del on_the_tests_servers["COMPASS_REDIS_URL"]  # The tests' own workers listen there.
    server = installation("--only", "worker", "--queues", "Forge, mirroring", **on_the_tests_servers).start()
    assert "Compass is running: worker." in server.output
    assert "FAIL  Worker: None took a task from compass, sweeps, notifications " in server.run("doctor").stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(["--queues", "forges"], "some of compass, forge, sweeps"), (["--only", "web", "--queues", "forge"], "--only")],
)
def test_queues_that_cannot_be_run_are_refused(installation, arguments, said):
    result = installation().run("serve", *arguments)
    assert (result.returncode, said in result.stderr) == (1, True)


def test_every_route_leads_from_a_task_to_a_queue():
    app.loader.import_default_modules()
    for pattern, route in product.CELERY_TASK_ROUTES.items():
        assert any(fnmatch(name, pattern) for name in app.tasks), pattern
        assert route["queue"] in product.CELERY_TASK_QUEUES
