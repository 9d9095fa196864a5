"""The processes that `serve` starts: `python -m compass.ops.process web FD`, `background JOB...` or `demo`."""

import socket
import sys
import warnings
from functools import partial
from importlib import import_module

import django

from compass.environment import Environment
from compass.launcher import forking, heap
from compass.launcher.supervisor import GRACE_SECONDS, end_with_supervisor

WORKER_THREADS = 8

# Tasks wait on the network, so threads serve as well as processes, in a fraction of the memory.
_WORKER = [
    "worker",
    "--pool=threads",
    f"--concurrency={WORKER_THREADS}",
    "--without-gossip",
    "--without-mingle",
    "--without-heartbeat",
]
_BEAT = ["beat", "--scheduler=compass.ops.heartbeats:Scheduler"]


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
    """Runs a Celery worker for each job that is a queue's name, and the scheduler for the job `beat`."""
    with heap.loading():
        django.setup()
        from compass.core.celery import app

        for module in ("celery.bin.celery", "celery.apps.worker", "celery.worker.consumer", "kombu.transport.redis"):
            import_module(module)  # Before the fork, so that every process shares it.
        app.loader.import_default_modules()
    # Celery warns of root because of pickled messages, and these workers accept only JSON.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")

    def run(job: str) -> None:
        app.start(["--quiet", "--skip-checks", *(_BEAT if job == "beat" else [*_WORKER, f"--queues={job}"])])

    forking.keep_running({job: partial(run, job) for job in jobs})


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
