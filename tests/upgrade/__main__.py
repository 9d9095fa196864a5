"""Fills a data folder through the release, opens it with the working tree, and prints what no longer works."""

import json
import os
import subprocess
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from compass.launcher.home import Home
from compass.launcher.redis import Redis
from tests.support.clients import Http
from tests.support.server import Server
from tests.upgrade import carrying_on, compare, reading, release
from tests.upgrade.fleet import Fleet, Outside, run
from tests.upgrade.laptop import Laptop
from tests.upgrade.release import WORKING_TREE

MOST_LINES = 25


class Report:
    def __init__(self):
        self.failed = []

    def check(self, subject, find, *arguments):
        """`find` gives lines that each name a break, or fails an assertion."""
        try:
            breaks = list(find(*arguments) or ())
        except Exception:
            breaks = [traceback.format_exc(limit=-3)]
        print(f"{'BROKEN' if breaks else 'ok':6}  {subject}", flush=True)
        for line in breaks[:MOST_LINES]:
            print(f"        {line}")
        if breaks[MOST_LINES:]:
            print(f"        and {len(breaks) - MOST_LINES} more")
        self.failed += [subject] * bool(breaks)


def describe(programs, folder, released):
    command = [programs / "python", "-P", Path(__file__).with_name("describe.py")]
    variables = os.environ | {"COMPASS_HOME": str(folder / "unused")}
    return json.loads(subprocess.check_output(command, input=json.dumps(released).encode(), env=variables))


@contextmanager
def serving(programs, home, roles, port=0, **variables):
    only = [word for role in roles for word in ("--only", role)]
    server = Server(home, *only, program=programs / "compass", **variables)
    server.port = port
    try:
        yield server.start()
    finally:
        server.stop()
        if "Traceback" in server.output:
            print(server.output)


class Upgrade:
    def __init__(self, stack, report):
        self.stack, self.check, self.released = stack, report.check, release.install()
        self.folder, self.home, self.restored = (
            Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="compass-"))) for _ in range(3)
        )
        self.backup = self.folder / "backup.zip"
        # The private Redis forgets its queues at a stop. An operator's own keeps them through an upgrade.
        redis = Redis(Home.at(self.folder / "redis"))
        redis.home.create(), redis.start(), stack.callback(redis.stop)
        self.variables = {"COMPASS_REDIS_URL": redis.url}
        os.environ.update(COMPASS_METRICS_TOKEN=reading.METRICS_TOKEN, COMPASS_NOTIFY_SCHEMES="json")

        background = stack.enter_context(ThreadPoolExecutor(1))
        self.old = background.submit(describe, self.released, self.folder, {})
        self.new = background.submit(lambda: describe(WORKING_TREE, self.folder, self.old.result()))

    def use_the_release(self):
        with serving(self.released, self.home, ["web"], **self.variables) as server:
            self.port, self.fleet = server.port, Fleet(server, Outside(self.stack), "default")
            self.laptop = Laptop(self.folder, self.fleet)
            with serving(self.released, self.home, ["worker"], **self.variables):
                self.written = self.fleet.fill()
                run(server, "create_tenant", "globex")
                gus = run(server, "create_user", "gus", "--tenant", "globex", "--json")
                self.fleet.tokens["gus of globex"] = json.loads(gus)["token"]
                self.laptop.connect(self.released)
            self.fleet.leave_work_queued()
            self.before = self._read_forges() | self._read_stored() | self._read_interface()
            run(server, "backup", str(self.backup))

    def _read_stored(self):
        return {"stored": reading.stored(self.fleet), "tools on stored": reading.tools_on_stored(self.fleet)}

    def _read_forges(self):
        return {"forges": reading.from_forges(self.fleet), "tools on forges": reading.tools_on_forges(self.fleet)}

    def _read_interface(self):
        return {
            "openapi": Http(url=self.fleet.url).request("GET", "/api/schema").json(),
            "tools": self.fleet.tools("mira").listed(),
            "pages": reading.pages(self.fleet, self.old.result()["addresses"]),
            "metrics": reading.metrics(self.fleet.url),
        }

    def _same_data(self):
        yield from compare.values(self.before["stored"], reading.stored(self.fleet))
        yield from compare.texts(self.before["tools on stored"], reading.tools_on_stored(self.fleet))
        yield from compare.values(self.before["forges"], reading.from_forges(self.fleet))
        yield from compare.texts(self.before["tools on forges"], reading.tools_on_forges(self.fleet))

    def compare_the_code(self):
        old, new = self.old.result(), self.new.result()
        for subject, part, comparison in [
            ("Commands and flags", "commands", compare.commands),
            ("Settings and their defaults", "settings", compare.values),
            ("Page addresses", "addresses", compare.names),
            ("Celery tasks", "tasks", compare.signatures),
            ("Python names", "python", compare.signatures),
        ]:
            self.check(subject, comparison, old[part], new[part])

    def restore_the_backup(self):
        run(Server(self.restored, program=WORKING_TREE / "compass"), "restore", str(self.backup))
        with serving(WORKING_TREE, self.restored, ["web"], self.port):
            yield from self._same_data()

    def open_the_data_folder(self):
        check, fleet = self.check, self.fleet
        with serving(WORKING_TREE, self.home, ["web"], self.port, **self.variables) as fleet.server:
            check("What the API and the tools return from the data folder", self._same_data)
            after = self._read_interface()
            check("The OpenAPI schema", compare.openapi, self.before["openapi"], after["openapi"])
            check("MCP tools", compare.tools, self.before["tools"], after["tools"])
            check("Pages, in a session from before", compare.values, self.before["pages"], after["pages"])
            check("Passwords and sign-in links", carrying_on.signing_in, fleet)
            check("Repeats of calls from before", carrying_on.repeats, fleet)
            with serving(WORKING_TREE, self.home, ["worker", "beat"], **self.variables):
                check("Work that was left queued", carrying_on.queued_work, fleet)
                check("An open ask and its comment", carrying_on.open_ask, fleet)
                check("Webhooks", carrying_on.webhooks, fleet)
                check("Connections, for an admin", carrying_on.connections, fleet)
                check("The released compass-agent and its hooks", self.laptop.work, self.released)
                check("The new compass-agent in a connected worktree", self.laptop.upgrade, WORKING_TREE)
                neighbour = Fleet(fleet.server, Outside(self.stack), "globex")
                check("Replies to new writes, and events", lambda: compare.shapes(self.written, neighbour.fill()))
                check("The variables of seed_forges", carrying_on.forge_variables, neighbour)
                check("Metrics", lambda: compare.metrics(self.before["metrics"], reading.metrics(fleet.url)))


def main():
    for name in list(os.environ):
        if name.startswith("COMPASS_") or name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
            del os.environ[name]
    report = Report()
    with ExitStack() as stack:
        upgrade = Upgrade(stack, report)
        print(f"Filling a data folder through {release.COMMIT}.", flush=True)
        upgrade.use_the_release()
        upgrade.compare_the_code()
        report.check("The release's backup, restored", upgrade.restore_the_backup)
        upgrade.open_the_data_folder()
    if report.failed:
        sys.exit(f"\n{len(report.failed)} of these would break an upgrade from {release.COMMIT}.")
    print(f"\nAn upgrade from {release.COMMIT} breaks none of these.")


main()
