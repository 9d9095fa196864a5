"""Leaves work to another run of `compass-agent`, which outlives the hook and which no harness waits for."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Mapping


def start(command: str, harness: str, event: Mapping[str, object]) -> None:
    process = subprocess.Popen(
        [sys.executable, "-E", sys.argv[0], command, harness],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert process.stdin
    with process.stdin:
        process.stdin.write(json.dumps(event).encode())
