"""An interactive program in a tmux of its own, used as a person would use it."""

import shutil
import subprocess
import tempfile

import pytest

from tests.support.clients import eventually


class Terminal:
    def __init__(self, command, cwd, env):
        if not shutil.which("tmux"):
            pytest.skip("tmux is not installed.")
        self._folder = tempfile.TemporaryDirectory()  # A socket's path must be shorter than a test's folder is.
        self._env = env | {"LANG": "C.UTF-8"}
        self._tmux("new-session", "-d", "-x", "200", "-y", "100", "-c", cwd, *command)
        self._tmux("set-option", "remain-on-exit", "on")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        print(self.screen)
        self._tmux("kill-server")
        self._folder.cleanup()

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p")

    def wait_for(self, text):
        eventually(lambda: text in self.screen, 60)

    def press(self, key):
        self._tmux("send-keys", key)

    def submit(self, text):
        self._tmux("send-keys", "-l", text)
        self.wait_for(text)
        self.press("Enter")

    def _tmux(self, *arguments):
        command = ["tmux", "-S", f"{self._folder.name}/socket", "-f", "/dev/null", *arguments]
        return subprocess.run(command, env=self._env, capture_output=True, text=True, check=True).stdout
