"""Keeps Compass's own processes running, and makes sure that none outlives the supervisor.

Each is a fork of the supervisor, so that they share the memory and the time of loading Compass. Threads and connections
do not survive a fork, so the supervisor has none: `run_once` does the work that needs them.
"""

import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from typing import TypeVar

from setproctitle import setproctitle

from compass.launcher import LaunchError

logger = logging.getLogger(__name__)

T = TypeVar("T")

GRACE_SECONDS = 8
_RESTART_SECONDS = 2
_FORK = multiprocessing.get_context("fork")


@dataclass
class Child:
    name: str
    run: Callable[[], object]
    listens: bool
    process: BaseProcess
    started_at: float


class Supervisor:
    def __init__(self, listener: socket.socket | None) -> None:
        self._listener = listener
        self._children: list[Child] = []
        # Only the supervisor keeps the writing end open, so a read returns when it dies, even by `kill -9`.
        self._lifeline, self._held_open = os.pipe()

    def start(self, name: str, run: Callable[[], object], *, listens: bool = False) -> Child:
        """Runs the function in a child, which `revive` starts again whenever it has ended."""
        process = _FORK.Process(target=self._be_child, args=[name, run, listens])
        process.start()
        self._children.append(child := Child(name, run, listens, process, time.monotonic()))
        return child

    def run_once(self, name: str, function: Callable[[], T]) -> T:
        """Runs the function in a child. Returns what it returns, or raises what it raises."""
        receiver, sender = _FORK.Pipe(duplex=False)

        def report() -> None:
            try:
                sender.send(function())
            except Exception as error:
                error.add_note(traceback.format_exc())
                sender.send(error)

        with receiver:
            with sender:
                child = self.start(name, report)
            try:
                outcome: T | Exception = receiver.recv()
            except EOFError:
                raise LaunchError(f"The {name} process was ended before it had finished.") from None
        child.process.join()
        self._children.remove(child)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def revive(self) -> None:
        for child in list(self._children):
            if not child.process.is_alive() and time.monotonic() - child.started_at > _RESTART_SECONDS:
                status = child.process.exitcode
                logger.warning("The %s process ended with status %s. Starting it again.", child.name, status)
                self._children.remove(child)
                self.start(child.name, child.run, listens=child.listens)

    def close(self) -> None:
        """Asks every child to end, and kills those that have not after `GRACE_SECONDS`."""
        for child in self._children:
            child.process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in self._children:
            child.process.join(max(deadline - time.monotonic(), 0))
            child.process.kill()
            child.process.join()

    def _be_child(self, name: str, run: Callable[[], object], listens: bool) -> None:
        os.setsid()  # Keeps Ctrl-C from reaching it ahead of the orderly stop.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        setproctitle(f"compass {name}")
        # Logs go to stderr. Only Celery's remarks on stopping would come to stdout.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        os.close(self._held_open)
        if self._listener and not listens:
            self._listener.close()  # A worker that is slow to end would keep the port from the next `serve`.
        threading.Thread(target=self._end_with_supervisor, name="lifeline", daemon=True).start()
        run()

    def _end_with_supervisor(self) -> None:
        os.read(self._lifeline, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os._exit(1)
