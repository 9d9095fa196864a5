"""Two `serve`s on one PostgreSQL and one Redis, as two machines would be, and the faults that can befall them."""

import signal
import time
from contextlib import contextmanager, suppress

import psutil
import psycopg
from redis import Redis as RedisClient

from compass.launcher.home import Home
from compass.launcher.postgres import Postgres
from compass.launcher.redis import Redis
from tests.support import migrated
from tests.support.clients import Http, eventually
from tests.support.server import Server
from tests.support.threads import at_once


class Cluster:
    def __init__(self, folder):
        self.postgres, self.redis = Postgres(Home.at(folder / "servers")), Redis(Home.at(folder / "servers"))
        shared = {
            "COMPASS_DATABASE_URL": self.postgres.conninfo(),
            "COMPASS_REDIS_URL": self.redis.url,
            "COMPASS_SECRET_KEY": "the same on every machine",
            "COMPASS_RATE_LIMIT_PER_MINUTE": "100000",
        }
        self.earlier_output = ""
        (folder / "a").mkdir(), (folder / "b").mkdir()
        self.machines = [
            Server(folder / "a", **shared),
            Server(folder / "b", "--only", "web", "--only", "worker", **shared),
        ]

    @property
    def output(self):
        return self.earlier_output + "".join(machine.output for machine in self.machines)

    def start(self):
        migrated.copy_into(self.postgres.home.path)
        self.postgres.start(), self.redis.start()
        assert at_once(*(machine.start for machine in self.machines)) == self.machines
        self.urls = [machine.url for machine in self.machines]

    def stop(self):
        at_once(*(machine.stop for machine in self.machines))
        self.redis.stop(), self.postgres.stop()

    def sql(self, statement):
        with psycopg.connect(self.postgres.conninfo("postgres"), dbname="compass") as admin:
            cursor = admin.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def is_ready(self, url):
        with suppress(Exception):
            return Http(url=url).request("GET", "/readyz").json() == {"ready": True, "redis": True}

    def kill(self, machine, role, chance):
        """One of the role's processes, which its parent starts again."""

        def find():
            with suppress(psutil.Error):
                processes = psutil.Process(machine.process.pid).children(recursive=True)
                return [each for each in processes if _has_role(each, role)]

        with suppress(psutil.NoSuchProcess):
            chance.choice(eventually(find)).kill()

    def kill_web(self, chance):
        self.kill(chance.choice(self.machines), "web", chance)

    def kill_worker(self, chance):
        self.kill(chance.choice(self.machines), "worker", chance)

    def kill_all_workers(self, chance):
        for process in psutil.Process(chance.choice(self.machines).process.pid).children():
            with suppress(psutil.Error):
                if _has_role(process, "worker"):
                    process.kill()

    def flush_redis(self, chance):
        with RedisClient.from_url(self.redis.url) as client:
            client.flushall()

    def restart_redis(self, chance):
        self._crash(self.redis)
        self.redis.start()

    @contextmanager
    def redis_frozen(self):
        """As when its host vanishes: nothing is refused, and nothing answered."""
        server = self.redis.process()
        server.suspend()
        try:
            yield
        finally:
            server.resume()

    def freeze_redis(self, chance):
        with self.redis_frozen():
            time.sleep(chance.uniform(1, 8))

    def restart_postgres(self, chance):
        if chance.random() < 0.5:
            self.postgres.stop()
        else:
            self._crash(self.postgres)
        self.postgres.start()

    def restart_machine(self, chance):
        machine = chance.choice(self.machines)
        _kill_with_children(psutil.Process(machine.process.pid))
        machine.process.wait()
        self.earlier_output += machine.output
        machine.start()

    FAULTS = (kill_web, kill_worker, kill_all_workers, flush_redis, restart_redis, restart_postgres)
    SLOW_FAULTS = (freeze_redis, restart_machine)

    def _crash(self, daemon):
        _kill_with_children(daemon.process())
        eventually(lambda: daemon.process() is None)


def _has_role(process, role):
    return " ".join(process.cmdline()).startswith(f"compass {role}")


def _kill_with_children(parent):
    parent.suspend()  # So that it starts no further child.
    for process in [*parent.children(recursive=True), parent]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGKILL)
