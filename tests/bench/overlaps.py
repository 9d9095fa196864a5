"""Times overlaps among 200 agents with 2,000 paths each. Run it with `python -m tests.bench.overlaps`."""

import json
import os
import statistics
import tempfile
import time
from contextlib import ExitStack, suppress

import psutil

from tests.bench.work import Client
from tests.support.server import Server

AGENTS, PATHS, SAMPLES = 200, 2000, 20


class Fleet(Client):
    """Each agent has one path in common with the next, and none with any other."""

    def __init__(self, server):
        super().__init__(server.port)
        self.serve = psutil.Process(server.process.pid)
        self.user = json.loads(server.run("create_user", "operator", "--json").stdout)["token"]
        self.agents = [self.call("POST", "agents", {"handle": f"agent{n}"})["token"] for n in range(AGENTS)]

    def call(self, method, route, body=None, agent=None):
        return self.json(method, f"/api/v1/{route}", body, self.user if agent is None else self.agents[agent])

    def report(self, agent, *more):
        paths = [f"src/part{agent}/module{number}.py" for number in range(PATHS - 3)]
        paths += [f"shared/{agent}.py", f"shared/{agent + 1}.py", *more]
        files = [{"path": path, "commits": [f"{agent:012}"]} for path in paths]
        body = {"remotes": [{"repository": "acme/api"}], "worktree": f"{agent:012}", "files": files}
        self.call("PUT", "me/changed-files", body, agent)

    def overlaps(self, _=None, query=""):
        return self.call("GET", f"overlaps?{query}")["results"]

    def cpu_seconds(self):
        """Of `serve` and all below it, PostgreSQL included."""
        total = 0
        for process in [self.serve, *self.serve.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total

    def measure(self, name, work, agents):
        times, before = [], self.cpu_seconds()
        for agent in agents:
            began = time.perf_counter()
            work(agent)
            times.append(time.perf_counter() - began)
        cpu = (self.cpu_seconds() - before) / len(times)
        print(f"{name:<64}{statistics.median(times) * 1000:6.0f} ms{cpu * 1000:6.0f} ms of CPU", flush=True)


def run(fleet):
    first, middle, last = range(SAMPLES), range(SAMPLES, AGENTS - SAMPLES), range(AGENTS - SAMPLES, AGENTS)
    for size, newcomers in ((SAMPLES, first), (AGENTS, last)):
        for agent in middle if size == AGENTS else ():
            fleet.report(agent)
        fleet.measure(f"A first report of 2,000 paths, up to {size} agents", fleet.report, newcomers)
        fleet.measure(f"A report with one new path, among {size}", lambda n: fleet.report(n, f"{n}.py"), newcomers)
    assert len(fleet.overlaps(query="limit=500")) == AGENTS - 1
    fleet.measure("A page of 100 overlaps, of 199", fleet.overlaps, first)

    for agent in (*first, *middle):
        fleet.report(agent, "hot.py")
    fleet.measure(
        "A report that adds a path which all the others have changed", lambda n: fleet.report(n, "hot.py"), last
    )
    assert len(fleet.overlaps(query="agent=agent0&limit=500")) == AGENTS - 1
    fleet.measure("A page of 100 overlaps, of 19,900", fleet.overlaps, first)


def main():
    for name in [name for name in os.environ if name.startswith("COMPASS_")]:
        del os.environ[name]
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="compass-bench-"))
        server = Server(home, DJANGO_SETTINGS_MODULE="compass.settings")
        stack.callback(server.stop)
        run(Fleet(server.start()))


if __name__ == "__main__":
    main()
