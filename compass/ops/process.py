"""The processes that `serve` starts: `python -m compass.ops.process web FD`, `worker`, `beat` or `demo`."""

import socket
import sys
import warnings

import django

from compass.environment import Environment
from compass.launcher import heap
from compass.launcher.supervisor import GRACE_SECONDS, end_with_supervisor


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


def worker() -> None:
    # Tasks wait on the network, so threads serve as well as processes, in a fraction of the memory.
    _celery(
        "worker", "--pool=threads", "--concurrency=8", "--without-gossip", "--without-mingle", "--without-heartbeat"
    )


def beat() -> None:
    _celery("beat", "--scheduler=compass.ops.heartbeats:Scheduler")


def demo() -> None:
    django.setup()
    from compass.accounts.selectors import tenant_named
    from compass.core.models import Tenant
    from compass.ops.demo import play

    play.keep_changing(tenant_named(Tenant.DEFAULT).pk)


def _celery(*arguments: str) -> None:
    with heap.loading():
        django.setup()
    from compass.core.celery import app

    # Celery warns of root because of pickled messages, and this worker accepts only JSON.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    app.start(["--quiet", "--skip-checks", *arguments])


if __name__ == "__main__":
    end_with_supervisor()
    match sys.argv[1:]:
        case ["web", descriptor]:
            web(descriptor)
        case ["worker"]:
            worker()
        case ["beat"]:
            beat()
        case ["demo"]:
            demo()
