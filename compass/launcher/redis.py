"""A private Redis that listens only on a socket inside a private folder, and stores nothing on disk."""

import signal
import socket
import subprocess
from pathlib import Path
from typing import IO

from compass.launcher.binaries import find_redis
from compass.launcher.daemon import Daemon


class Redis(Daemon):
    name = "redis"
    stop_signal = signal.SIGTERM

    @property
    def folder(self) -> Path:
        return self.home.sockets.resolve()

    @property
    def pid_file(self) -> Path:
        return self.folder / "redis.pid"

    @property
    def socket_file(self) -> Path:
        return self.home.sockets / "redis.sock"

    @property
    def url(self) -> str:
        return f"unix://{self.socket_file}"

    def answers(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket_file)) == 0 and self.process() is not None

    def spawn(self, log: IO[bytes]) -> subprocess.Popen[bytes]:
        options = {"port": 0, "unixsocket": self.socket_file, "pidfile": self.pid_file, "save": "", "appendonly": "no"}
        return subprocess.Popen(
            [find_redis(), *(word for name, value in options.items() for word in (f"--{name}", str(value)))],
            cwd=self.folder,
            env={"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
