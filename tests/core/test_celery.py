"""Celery tasks that send others while Redis fails."""

from kombu.transport.redis import Channel
from redis import TimeoutError

from compass.core.celery import for_each_tenant
from forge.tasks import record_lost_owners
from tests.support import tasks
from tests.support.threads import elsewhere


def test_a_sweep_that_redis_does_not_take_is_one_line_in_the_log_and_the_next_is_sent(tenant, monkeypatch, caplog):
    declare = Channel._new_queue

    def time_out_once(*arguments, **options):
        monkeypatch.setattr(Channel, "_new_queue", declare)
        raise TimeoutError("Timeout reading from socket")

    def send_as_a_worker_does():
        elsewhere(lambda: for_each_tenant.apply((record_lost_owners.name, 60)))

    monkeypatch.setattr(tasks, "HELD", f"undeclared-{tenant.pk}")
    monkeypatch.setattr(Channel, "_new_queue", time_out_once)
    send_as_a_worker_does()
    logged = [(record.levelname, record.exc_info) for record in caplog.records if record.name.startswith("compass")]
    assert logged == [("WARNING", None)]
    send_as_a_worker_does()
    assert (record_lost_owners.name, [tenant.pk], None) in tasks.take()
