"""What the private servers share: they are found by a pid file, so any Compass process can adopt or stop them."""

import signal
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from compass.launcher import LaunchError
from compass.launcher.home import Home

_START_SECONDS = 120  # Crash recovery replays the log first.
_STOP_SECONDS = 30
_ATTEMPTS = 5


class Daemon(ABC):
    name: str
    stop_signal: signal.Signals

    def __init__(self, home: Home) -> None:
        self.home = home
        self._child: subprocess.Popen[bytes] | None = None

    @property
    @abstractmethod
    def folder(self) -> Path:
        """The server's working directory."""

    @property
    @abstractmethod
    def pid_file(self) -> Path: ...

    @abstractmethod
    def spawn(self, log: IO[bytes]) -> subprocess.Popen[bytes]: ...

    @abstractmethod
    def answers(self) -> bool: ...

    def process(self) -> psutil.Process | None:
        """The running server. After a crash the pid file may name a zombie or a stranger; neither works here."""
        with suppress(FileNotFoundError, ValueError, psutil.Error):
            process = psutil.Process(int(self.pid_file.read_text().partition("\n")[0]))
            if self._is_ours(process):
                return process
        return None

    def start(self) -> None:
        """Returns once the server answers, starting it unless it already runs."""
        log_file = self.home.logs / f"{self.name}.log"
        deadline = time.monotonic() + _START_SECONDS
        attempts = 0
        while not self.answers():
            if time.monotonic() > deadline:
                raise LaunchError(f"The private {self.name} server does not answer. See {log_file}.")
            if not self._child_runs() and self.process() is None:
                if attempts == _ATTEMPTS:
                    reason = log_file.read_text(errors="replace").strip().rpartition("\n")[2]
                    raise LaunchError(f"The private {self.name} server did not start: {reason} (see {log_file})")
                time.sleep(attempts / 4)  # A killed server's children take a moment to let go.
                attempts += 1
                self.pid_file.unlink(missing_ok=True)
                with log_file.open("ab") as log:
                    self._child = self.spawn(log)
            time.sleep(0.02)

    def stop(self) -> None:
        process = self.process()
        if process is None and self._child is not None and self._child_runs():
            process = psutil.Process(self._child.pid)  # Interrupted before it wrote its pid file.
        if process is not None:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(self.stop_signal)
                deadline = time.monotonic() + _STOP_SECONDS
                while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                    time.sleep(0.02)
        self._child_runs()  # Reaps it.

    def _child_runs(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def _is_ours(self, process: psutil.Process) -> bool:
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        try:
            return Path(process.cwd()) == self.folder
        except psutil.AccessDenied:  # Root in a container may not look into another account's process.
            return process.name() == self.name and process.uids().real == self.folder.stat().st_uid
