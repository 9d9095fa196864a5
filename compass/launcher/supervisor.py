"""Keeps Compass's own processes running, and makes sure that none outlives the supervisor."""

import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

logger = logging.getLogger(__name__)

GRACE_SECONDS = 8
_RESTART_SECONDS = 2


@dataclass
class Child:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str]
    inherits: Sequence[int] = ()
    process: subprocess.Popen[bytes] = field(init=False)
    started_at: float = field(init=False)

    def start(self) -> None:
        # Its own session keeps Ctrl-C from reaching it ahead of the orderly stop. Its stdin is the lifeline.
        self.process = subprocess.Popen(
            self.command,
            env=self.environment,
            pass_fds=self.inherits,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,  # Logs go to stderr. Only Celery's remarks on stopping would come here.
            start_new_session=True,
        )
        self.started_at = time.monotonic()

    def revive(self) -> None:
        if self.process.poll() is not None and time.monotonic() - self.started_at > _RESTART_SECONDS:
            logger.warning(
                "The %s process ended with status %s. Starting it again.", self.name, self.process.returncode
            )
            self.process.communicate()
            self.start()


@contextmanager
def supervised(children: Sequence[Child]) -> Iterator[None]:
    started: list[Child] = []
    try:
        for child in children:
            child.start()
            started.append(child)
        yield
    finally:
        for child in started:
            child.process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in started:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(deadline - time.monotonic())
            child.process.kill()
            child.process.communicate()


def end_with_supervisor(lifeline: int = 0) -> None:
    """Called in a child. The pipe `lifeline` closes when its parent dies, even by `kill -9`, and it then stops too."""

    def watch() -> None:
        os.read(lifeline, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, name="lifeline", daemon=True).start()
