"""Runs several long-lived jobs in forks of one process, so that they share the memory of what it has loaded."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from compass.launcher.supervisor import GRACE_SECONDS, end_with_supervisor


@contextmanager
def running(jobs: Sequence[Callable[[], object]]) -> Iterator[None]:
    """Runs each job in a fork of this process, which must have no open connection, until the block ends.

    When a fork ends, this process gets SIGTERM, so that the supervisor starts them all again.
    """
    lifeline, held_open = os.pipe()

    def run_forked(job: Callable[[], object]) -> None:
        os.close(held_open)
        end_with_supervisor(lifeline)
        job()

    forks = [multiprocessing.get_context("fork").Process(target=run_forked, args=[job]) for job in jobs]
    for fork in forks:
        fork.start()
    threading.Thread(target=_end_with_any, args=[[fork.sentinel for fork in forks]], daemon=True).start()
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _stop(forks)


def _end_with_any(sentinels: list[int]) -> None:
    wait(sentinels)
    os.kill(os.getpid(), signal.SIGTERM)


def _stop(forks: Sequence[BaseProcess]) -> None:
    for fork in forks:
        fork.terminate()
    deadline = time.monotonic() + GRACE_SECONDS - 1  # Before the supervisor kills this process.
    for fork in forks:
        fork.join(max(deadline - time.monotonic(), 0))
        fork.kill()
