"""Runs a real Gitea on loopback, with SQLite and a scratch home folder."""

import os
import pwd
import shutil
import socket
import subprocess
from pathlib import Path

import requests

from tests.support.clients import eventually

PROGRAM = Path(__file__).parents[2] / "build/gitea/bin/gitea"
ADMIN, PASSWORD = "operator", "only-for-the-tests"

SETTINGS = """
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[git.config]
core.hooksPath = {home}/hooks
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
BATCH_LENGTH = 1
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""

POST_RECEIVE = """#!/bin/sh
[ "$GITEA_INTERNAL_PUSH" = true ] || GOGC=off GOMAXPROCS=1 exec {home}/gitea --config {home}/app.ini hook post-receive
"""
"""Each of Gitea's git hooks starts the whole program. This one does nothing for a push of Gitea's own, and the other
two only refuse pushes, so they are left out."""


class GiteaServer:
    def __init__(self, home):
        self.home = Path(home)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.options = {"cwd": home, "env": {"HOME": str(home), "PATH": os.environ["PATH"]}}

    def __enter__(self):
        (self.home / "app.ini").write_text(SETTINGS.format(home=self.home, port=self.port))
        hook = self.home / "hooks/post-receive"
        hook.parent.mkdir()
        hook.write_text(POST_RECEIVE.format(home=self.home))
        hook.chmod(0o755)
        shutil.copy(PROGRAM, self.home)  # The account below may be unable to enter the checkout.
        if os.geteuid() == 0:  # Gitea refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            for path in (self.home, *self.home.rglob("*")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
            self.options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self.process = subprocess.Popen(self._command("web"), **self.options)
        try:
            eventually(self._answers, 120)
            account = ["--username", ADMIN, "--password", PASSWORD, "--email", f"{ADMIN}@example.com", "--admin"]
            subprocess.run(self._command("admin", "user", "create", *account), check=True, **self.options)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()

    def _command(self, *arguments):
        return [self.home / "gitea", "--config", self.home / "app.ini", *arguments]

    def _answers(self):
        assert self.process.poll() is None, "Gitea stopped"
        try:
            return requests.get(f"{self.url}/api/healthz", timeout=30).ok
        except requests.ConnectionError:
            return False
