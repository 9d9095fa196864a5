"""A real `compass serve`."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.clients import eventually

COMPASS = Path(sys.executable).with_name("compass")


class Server:
    def __init__(self, home, *arguments, program=COMPASS, **variables):
        self.home, self.program, self.arguments = Path(home), program, arguments
        self.variables = {**os.environ, "COMPASS_HOME": str(home), **variables}
        self.variables.pop("DJANGO_ALLOW_ASYNC_UNSAFE", None)
        self.port = 0
        self.process = None

    def start(self):
        """A second start uses the port of the first."""
        with tempfile.NamedTemporaryFile(dir=self.home, suffix=".out", delete=False) as log:
            self.log = Path(log.name)
            command = [self.program, "serve", "--port", str(self.port), *self.arguments]
            self.process = subprocess.Popen(command, env=self.variables, stdout=log, stderr=log, cwd=self.home)
        eventually(lambda: "Compass is" in self.output or self.process.poll() is not None, 120)
        assert self.process.poll() is None, self.output
        if "ready at" in self.output:
            self.url = next(self.home.glob("**/address")).read_text()
            self.port = int(self.url.rpartition(":")[2])
        return self

    def stop(self):
        if self.process is not None and self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(60)

    @property
    def output(self):
        return self.log.read_text()

    @property
    def first_link(self):
        return re.search(r"http\S+/sign-in/\S+", self.output)[0]

    def run(self, *arguments, **variables):
        """Another command on the same data."""
        command, environment = [self.program, *arguments], self.variables | variables
        return subprocess.run(command, env=environment, capture_output=True, text=True, cwd=self.home, timeout=120)
