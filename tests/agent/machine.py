"""A person's machine in a scratch folder: a home, repositories, and `compass-agent` run as they would run it."""

import json
import os
import subprocess
import sys
from pathlib import Path

from compass.agent import pyz

GIT_IDENTITY = {"GIT_AUTHOR_NAME": "Test", "GIT_COMMITTER_NAME": "Test", "EMAIL": "test@example.com"}


class Machine:
    def __init__(self, root: Path):
        self.root = root
        self.home = root / "home"
        self.home.mkdir()
        # Built from nothing, so that no variable can lead a command to the real home's settings.
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        self.command = [str(Path(sys.executable).with_name("compass-agent"))]
        self.project = self.repository("api")

    @property
    def installed(self) -> Path:
        return self.home / ".compass-agent/bin/compass-agent"

    def use_pyz(self, python, content=None):
        file = self.root / "compass-agent.pyz"
        file.write_bytes(content or pyz.build())
        self.command = [python, "-IS", str(file)]

    def git(self, *arguments, cwd=None, stdin="", check=True):
        command = ["git", *map(str, arguments)]
        env = self.env | GIT_IDENTITY | {"GIT_TERMINAL_PROMPT": "0"}
        return subprocess.run(
            command, cwd=cwd or self.project, env=env, input=stdin, capture_output=True, text=True, check=check
        )

    def shell(self, script, *, cwd=None, stdin="", env=None, check=True):
        env = self.env | GIT_IDENTITY | (env or {})
        options = {"cwd": cwd or self.project, "env": env, "input": stdin, "capture_output": True, "text": True}
        done = subprocess.run(["/bin/sh", "-ec", script], **options)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def repository(self, name) -> Path:
        folder = self.folder(name)
        self.git("init", "--initial-branch=main", cwd=folder)
        self.git("commit", "--allow-empty", "-m", "Start", cwd=folder)
        self.git("remote", "add", "origin", f"git@github.com:acme/{folder.name}.git", cwd=folder)
        return folder

    def worktree(self, path, branch=None) -> Path:
        folder = self.root / path
        self.git("worktree", "add", "-b", branch or folder.name, folder)
        return folder

    def folder(self, name) -> Path:
        folder = self.root / name
        folder.mkdir(parents=True)
        return folder

    def start(self, *arguments, cwd=None, env=None) -> subprocess.Popen:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [*self.command, *arguments], cwd=cwd or self.project, env=self.env | (env or {}), **pipes
        )

    def run(self, *arguments, stdin="", **options) -> subprocess.CompletedProcess:
        with self.start(*arguments, **options) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=60)
            finally:
                process.kill()
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def connect(self, harness, url, token, *flags, **options) -> str:
        done = self.run("connect", harness, "--url", url, "--token", token, *flags, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def hook(self, harness, name, *, cwd=None, env=None, **fields) -> dict:
        event = {"hook_event_name": name, "session_id": "s1", "cwd": str(cwd or self.project), **fields}
        done = self.run("hook", harness, stdin=json.dumps(event), cwd=cwd, env=env)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    def save(self, path, content) -> Path:
        file = self.home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def settings(self) -> dict:
        """Every file and folder in the home, but for `compass-agent`'s own."""
        paths = [path for path in self.home.rglob("*") if ".compass-agent" not in path.parts]
        return {str(path.relative_to(self.home)): path.is_dir() or path.read_bytes() for path in paths}

    def snapshot(self) -> dict:
        """The content and time of every file in the home, `compass-agent`'s included, but for its empty lock."""
        files = [path for path in self.home.rglob("*") if path.is_file() and path.name not in ("lock", ".gitignore")]
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}
