"""A real PgBouncer in front of the tests' PostgreSQL."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from compass.environment import Environment
from compass.launcher.postgres import Postgres
from tests.support.clients import eventually

PROGRAM = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
needs_pgbouncer = pytest.mark.skipif(PROGRAM is None, reason="PgBouncer is not installed: apt-get install pgbouncer")


@contextmanager
def pgbouncer(pools):
    """`pools` has the settings of each entry under [databases]. Gives a function from an entry's name to its URL."""
    postgres = Postgres(Environment.read().folder)
    # It will not run as root. PostgreSQL's own account reaches the socket through a folder that is already open.
    owner, sockets = postgres.folder.stat(), os.open(postgres.socket_folder, os.O_RDONLY)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def url(name):
        return f"postgresql://compass@127.0.0.1:{port}/{name}"

    def listens():
        assert process.poll() is None
        with suppress(psycopg.OperationalError), psycopg.connect(url("pgbouncer")):
            return True

    with tempfile.TemporaryDirectory() as folder:
        lines = [
            "[databases]",
            *(f"{name} = host=/proc/self/fd/{sockets} port=5432 {settings}" for name, settings in pools.items()),
            "[pgbouncer]",
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =",
            "auth_type = trust\nauth_file = users\nadmin_users = compass",
            "pool_mode = transaction\nmax_client_conn = 200\nlog_connections = 0\nlog_disconnections = 0",
        ]
        Path(folder, "ini").write_text("\n".join(lines) + "\n")
        Path(folder, "users").write_text('"compass" ""\n')
        os.chown(folder, owner.st_uid, owner.st_gid)
        account = {"user": owner.st_uid, "group": owner.st_gid} if os.geteuid() == 0 else {}
        with subprocess.Popen([PROGRAM, "ini"], cwd=folder, pass_fds=[sockets], **account) as process:
            os.close(sockets)
            try:
                eventually(listens)
                yield url
            finally:
                process.kill()
