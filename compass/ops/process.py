"""The processes that `serve` starts: `python -m compass.ops.process web FD`, `background JOB...` or `demo`."""

import os
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import django
from celery import Celery

from compass.environment import Environment
from compass.launcher import forking, heap
from compass.launcher.supervisor import GRACE_SECONDS, end_with_supervisor

WORKER_THREADS = 8


def web(descriptor: str) -> None:
    import uvicorn

    config = uvicorn.Config(
        "compass.asgi:application",
        log_config=None,
        access_log=False,
        server_header=False,
        forwarded_allow_ips=Environment.read().trusted_proxies,
        ws="websockets-sansio",
        ws_max_size=1024,
        ws_per_message_deflate=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=GRACE_SECONDS // 4,
    )
    with heap.loading():
        config.load()
    uvicorn.Server(config).run(sockets=[socket.socket(fileno=int(descriptor))])


def background(jobs: list[str]) -> None:
    """Runs a Celery worker for each job that is a queue's name, and the scheduler for the job `beat`.

    Each process costs about 30 MB, so the scheduler is a thread beside the first worker.
    """
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would import every view.
    with heap.loading():
        django.setup()
        from compass.core.celery import app

        for module in ("celery.apps.worker", "celery.worker.consumer", "kombu.transport.redis"):
            import_module(module)  # Before the fork, so that every process shares it.
        app.loader.import_default_modules()
    # Celery warns of root because of pickled messages, and these workers accept only JSON.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    workers: list[Callable[[], None]] = [partial(_work, app, queue) for queue in jobs if queue != "beat"]
    first, *others = workers or [signal.pause]
    with forking.running(others):
        if "beat" in jobs:
            threading.Thread(target=_schedule, args=[app], name="beat", daemon=True).start()
        first()


def _work(app: "Celery[Any]", queue: str) -> None:
    # Tasks wait on the network, so threads serve as well as processes, in a fraction of the memory.
    alone: dict[str, Any] = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    app.Worker(queues=[queue], pool="threads", concurrency=WORKER_THREADS, quiet=True, **alone).start()


def _schedule(app: "Celery[Any]") -> None:
    from celery import beat

    from compass.ops.heartbeats import Scheduler

    try:
        beat.Service(app, scheduler_cls=Scheduler).start()
    finally:
        os.kill(os.getpid(), signal.SIGTERM)  # So that the supervisor starts it again.


def demo() -> None:
    django.setup()
    from compass.accounts.selectors import tenant_named
    from compass.core.models import Tenant
    from compass.ops.demo import play

    play.keep_changing(tenant_named(Tenant.DEFAULT).pk)


if __name__ == "__main__":
    end_with_supervisor()
    match sys.argv[1:]:
        case ["web", descriptor]:
            web(descriptor)
        case ["background", *jobs]:
            background(jobs)
        case ["demo"]:
            demo()
