"""A private PostgreSQL that listens only on a socket inside a private folder."""

import os
import pwd
import shutil
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import psycopg
from psycopg.conninfo import make_conninfo

from compass.launcher import LaunchError
from compass.launcher.binaries import find_postgres
from compass.launcher.daemon import Daemon
from compass.launcher.home import is_root

_PORT = 5432  # Only names the socket file. Stated, so that $PGPORT cannot move it.
_OPTIONS = ("-c", "listen_addresses=", "-c", "log_checkpoints=off")  # A healthy server's log does not grow.
_UNPRIVILEGED_ACCOUNTS = ("compass", "postgres", "nobody")


class Postgres(Daemon):
    name = "postgres"
    stop_signal = signal.SIGINT  # "Fast" shutdown: it does not wait for clients to leave.

    @property
    def folder(self) -> Path:
        return self.home.path / "postgres"

    @property
    def pid_file(self) -> Path:
        return self.folder / "postmaster.pid"

    @property
    def socket_folder(self) -> Path:
        return self.home.sockets / "postgres"

    def conninfo(self, role: str = "compass") -> str:
        """`compass` is the ordinary role that policies bind, `postgres` the administrative one."""
        return make_conninfo(host=str(self.socket_folder), port=_PORT, user=role, dbname=role)

    def answers(self) -> bool:
        try:
            psycopg.connect(self.conninfo("postgres"), connect_timeout=2).close()
        except psycopg.OperationalError:
            return False
        return True

    def start(self) -> None:
        if not self.folder.exists():
            self._create_cluster()
        super().start()
        with psycopg.connect(self.conninfo("postgres"), autocommit=True) as admin:
            if not admin.execute("SELECT FROM pg_roles WHERE rolname = 'compass'").rowcount:
                admin.execute("CREATE ROLE compass LOGIN NOSUPERUSER NOBYPASSRLS")
            if not admin.execute("SELECT FROM pg_database WHERE datname = 'compass'").rowcount:
                admin.execute("CREATE DATABASE compass OWNER compass")

    def spawn(self, log: IO[bytes]) -> subprocess.Popen[bytes]:
        major = int((self.folder / "PG_VERSION").read_text())
        self._make_folder(self.socket_folder)
        (self.socket_folder / f".s.PGSQL.{_PORT}.lock").unlink(missing_ok=True)
        return self._run(
            find_postgres(major) / "postgres",
            ["-D", self.folder, "-k", self.socket_folder, "-p", str(_PORT), *_OPTIONS],
            log,
        )

    def _create_cluster(self) -> None:
        """Builds it aside and renames it, so that an interrupted first start leaves no half-made cluster."""
        initdb = find_postgres() / "initdb"
        draft = self.folder.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        self._make_folder(draft)
        log_file = self.home.logs / "initdb.log"
        with log_file.open("wb") as log:
            options: list[str | Path] = ["-D", draft, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale"]
            with self._run(initdb, options, log) as process, ExitStack() as interrupted:
                interrupted.callback(process.terminate)
                if process.wait():
                    raise LaunchError(f"PostgreSQL could not create its data folder. See {log_file}.")
        draft.rename(self.folder)

    def _make_folder(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        if is_root():
            os.chown(folder, *self._account())

    def _account(self) -> tuple[int, int]:
        """The user and group that run the server when Compass is root, which PostgreSQL refuses to be."""
        if self.folder.exists():
            return self.folder.stat().st_uid, self.folder.stat().st_gid
        for name in _UNPRIVILEGED_ACCOUNTS:
            with suppress(KeyError):
                return pwd.getpwnam(name).pw_uid, pwd.getpwnam(name).pw_gid
        raise LaunchError("PostgreSQL will not run as root. Add an account for it: `useradd --system compass`.")

    def _run(self, program: Path, arguments: list[str | Path], log: IO[bytes]) -> subprocess.Popen[bytes]:
        """Starts a PostgreSQL program whose `Path` arguments are folders that it must reach.

        The unprivileged account cannot walk through root's private folders, and opening those up is not ours to
        do. So as root each folder is handed over already open, and named through /proc.
        """
        user, group = self._account() if is_root() else (None, None)
        with ExitStack() as stack:
            opened: dict[str | Path, int] = {}
            for folder in arguments:
                if is_root() and isinstance(folder, Path):
                    opened[folder] = os.open(folder, os.O_RDONLY)
                    stack.callback(os.close, opened[folder])
            return subprocess.Popen(
                [program, *(f"/proc/self/fd/{opened[each]}" if each in opened else each for each in arguments)],
                pass_fds=list(opened.values()),
                user=user,
                group=group,
                extra_groups=[] if is_root() else None,
                cwd="/",
                env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
