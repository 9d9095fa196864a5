"""Runs an installed plugin under Node, in a stand-in for its harness."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest


def _replaced_by(script):
    return lambda program: program.write_text(f"#!/bin/sh\n{script}\n")


# What may become of the installed `compass-agent`, in an order in which each can follow the last.
DAMAGED = [
    _replaced_by("echo Broken; echo Broken >&2; exit 2"),
    _replaced_by("echo null"),
    _replaced_by("kill -9 $$"),
    lambda program: program.write_bytes(b"\0Half a file"),
    lambda program: program.chmod(0o600),
    Path.unlink,
]


class PluginHost(subprocess.Popen):
    """The stand-in reads a request from each line, and prints its `result` and whatever else the plugin does."""

    def __init__(self, machine, stand_in, plugin, *arguments):
        if not shutil.which("node"):
            pytest.skip("Node.js is not installed.")
        command = ["node", Path(__file__).with_name(stand_in), machine.home / plugin, *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        super().__init__(command, cwd=machine.project, env=machine.env, **pipes)
        self.messages = []

    def send(self, **request):
        print(json.dumps(request), file=self.stdin, flush=True)
        while "result" not in (line := self.read()):
            self.messages.append(line)
        return line["result"]

    def read(self):
        return json.loads(self.stdout.readline())
