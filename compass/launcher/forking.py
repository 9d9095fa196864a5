"""Runs several long-lived jobs as forks of one process, so that they share the memory of what it has loaded."""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from compass.launcher.supervisor import GRACE_SECONDS, RESTART_SECONDS, end_with_supervisor

logger = logging.getLogger(__name__)


def keep_running(jobs: Mapping[str, Callable[[], object]]) -> None:
    """Forks a process for each job, and again when one ends, until SIGTERM. The caller must have no open connection."""
    lifeline, held_open = os.pipe()

    def run(name: str) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.close(held_open)
        end_with_supervisor(lifeline)
        jobs[name]()

    def start(name: str) -> BaseProcess:
        process = multiprocessing.get_context("fork").Process(target=run, args=[name], name=name)
        process.start()
        return process

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    running: dict[str, BaseProcess] = {}
    try:
        with suppress(KeyboardInterrupt):
            while True:
                for name in jobs.keys() - running.keys():
                    running[name] = start(name)
                wait([process.sentinel for process in running.values()])
                time.sleep(RESTART_SECONDS)
                for name in [name for name, process in running.items() if not process.is_alive()]:
                    status = running.pop(name).exitcode
                    logger.warning("The %s process ended with status %s. Starting it again.", name, status)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _stop(list(running.values()))


def _stop(processes: list[BaseProcess]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS - 1  # Before the supervisor's patience with this process ends.
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
