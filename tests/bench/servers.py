"""Starts and seeds a real server."""

import json
import os
import subprocess
import sys
import tempfile
import time

from tests.bench.work import Compass
from tests.support.server import Server


def forget_own_settings():
    """They could point a server at the database of a real installation."""
    for name in [name for name in os.environ if name.startswith("COMPASS_")]:
        del os.environ[name]


def start(stack, size, old=0):
    home = stack.enter_context(tempfile.TemporaryDirectory(prefix="compass-bench-"))
    server = Server(home, DJANGO_SETTINGS_MODULE="compass.settings")
    stack.callback(server.stop)
    for which in ("First", "Later"):
        server.stop()
        began = time.monotonic()
        server.start()
        print(f"{which} start: {time.monotonic() - began:.1f} s. ", end="")
    print(f"Seeding {size} live agents and {old} old ones, with ten tasks and ten pull requests each.", flush=True)
    compass = Compass(server.port, in_its_process(server, "seed", str(size), str(old)))
    compass.server = server
    return compass


def in_its_process(server, module, *arguments):
    command = [sys.executable, "-m", f"tests.bench.{module}", *arguments]
    return json.loads(subprocess.run(command, env=server.variables, check=True, stdout=subprocess.PIPE).stdout)
