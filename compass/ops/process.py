"""What the processes of `serve` run: the web server, a Celery worker, the scheduler and the sample fleet."""

import os
import signal
import socket
import threading
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from celery import signals
from setproctitle import getproctitle, setproctitle

from compass.core.celery import app
from compass.environment import Environment
from compass.launcher import heap
from compass.launcher.supervisor import GRACE_SECONDS

WORKER_THREADS = 8


def web(listener: socket.socket, counters: Path) -> None:
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(counters)  # prometheus_client reads it as it is imported.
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
    uvicorn.Server(config).run(sockets=[listener])


def load_tasks() -> None:
    """Imports what every worker needs. Called before they are forked, so that they share it."""
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would import every view.
    # Celery warns of root because of pickled messages, and these workers accept only JSON.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    with heap.loading():
        for module in ("celery.apps.worker", "celery.worker.consumer", "kombu.transport.redis"):
            import_module(module)
        app.loader.import_default_modules()


def work(queue: str) -> None:
    title = getproctitle()  # Celery would give every worker the same name in `ps`.
    signals.worker_ready.connect(lambda **_: setproctitle(title), weak=False)
    # Tasks wait on the network, so threads serve as well as processes, in a fraction of the memory.
    alone: dict[str, Any] = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    app.Worker(queues=[queue], pool="threads", concurrency=WORKER_THREADS, quiet=True, **alone).start()


def schedule_beside(job: Callable[[], object]) -> None:
    """Runs Celery's scheduler in a thread, for as long as the job runs."""
    threading.Thread(target=_schedule, name="beat", daemon=True).start()
    job()


def _schedule() -> None:
    from celery import beat

    from compass.ops.heartbeats import Scheduler

    try:
        beat.Service(app, scheduler_cls=Scheduler).start()  # type: ignore[arg-type]
    finally:
        os.kill(os.getpid(), signal.SIGTERM)  # So that the supervisor starts it again.


def demo() -> None:
    from compass.accounts.selectors import tenant_named
    from compass.core.models import Tenant
    from compass.ops.demo import play

    play.keep_changing(tenant_named(Tenant.DEFAULT).pk)
