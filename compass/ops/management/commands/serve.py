import fcntl
import logging
import shutil
import signal
import socket
import time
import urllib.request
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandParser
from django.db import connection

from compass.accounts import services, tokens
from compass.accounts.management.base import CompassCommand
from compass.accounts.models import Account
from compass.accounts.schemas import NewUser
from compass.accounts.selectors import account_named, tenant_named
from compass.core.errors import Conflict
from compass.core.models import Tenant
from compass.core.tenancy import tenant_scope
from compass.environment import Environment
from compass.launcher import LaunchError, servers
from compass.launcher.home import Home
from compass.launcher.postgres import Postgres
from compass.launcher.supervisor import Child, Supervisor
from compass.ops import port, process, schema

logger = logging.getLogger(__name__)

ROLES = ("web", "worker", "beat")


class Command(CompassCommand):
    help = "Run Compass: the web server, the background workers and the scheduler."
    starts_its_own_servers = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s; 0 picks a free one")
        parser.add_argument("--workers", type=int, default=1, metavar="N", help="web processes; default: %(default)s")
        parser.add_argument("--only", choices=ROLES, type=str.lower, action="append", help="run just this; repeatable")
        queues = ", ".join(settings.CELERY_TASK_QUEUES)
        parser.add_argument("--queues", metavar="NAMES", action="append", help=f"the workers to run; default: {queues}")
        parser.add_argument("--demo", action="store_true", help="serve a sample fleet, from a data folder of its own")

    def handle(self, *arguments: Any, **options: Any) -> None:
        if options["workers"] < 1:
            raise LaunchError("--workers is at least 1.")
        environment = Environment.read()
        home, daemons, roles = environment.folder, environment.private_servers(), options["only"] or ROLES
        queues = _queues_to_work(roles, options["queues"])
        with suppress(KeyboardInterrupt), ExitStack() as stack:
            if options["demo"] or not options["only"]:
                _claim(home, stack)
            if options["demo"]:
                _forget_the_last_demo(home)
            listener = stack.enter_context(port.listen(options["host"], options["port"])) if "web" in roles else None
            stack.enter_context(servers.running(home, daemons))
            if listener is not None:
                _take_address(home, listener)
            supervisor = stack.enter_context(closing(Supervisor(listener)))
            stack.callback(_ignore_interrupts)
            link = supervisor.run_once("set-up", partial(_set_up, environment, listener is not None, options["demo"]))
            web = _start_web(supervisor, home, listener, options["workers"]) if listener else None
            _start_background(supervisor, queues, with_beat="beat" in roles)
            if options["demo"]:
                supervisor.start("demo", process.demo)
            if listener and web:
                _wait_until_ready(listener, web)
            self._announce(link, roles)
            while True:
                time.sleep(0.5)
                servers.revive(home, daemons)
                supervisor.revive()

    def _announce(self, link: str | None, roles: Sequence[str]) -> None:
        if "web" not in roles:
            self.stdout.write(f"Compass is running: {', '.join(role for role in ROLES if role in roles)}.")
        else:
            self.stdout.write(f"Compass is ready at {settings.BASE_URL}")
            if link:
                self.stdout.write(f"Sign in as admin with this one-time link:\n  {link}")
            else:
                self.stdout.write("For a sign-in link, run: compass sign_in_link HANDLE")
        self.stdout.flush()


def _queues_to_work(roles: Sequence[str], chosen: list[str] | None) -> list[str]:
    known = list(settings.CELERY_TASK_QUEUES)
    queues = known if chosen is None else " ".join(chosen).replace(",", " ").lower().split()
    if not queues or set(queues) - set(known):
        raise LaunchError(f"--queues takes some of {', '.join(known)}, with commas between them.")
    if "worker" not in roles:
        if chosen is not None:
            raise LaunchError("--queues chooses among the workers. Add --only worker.")
        return []
    return list(dict.fromkeys(queues))


def _claim(home: Home, stack: ExitStack) -> None:
    home.create()
    try:
        stack.enter_context(home.lock("serve", fcntl.LOCK_EX | fcntl.LOCK_NB))
    except BlockingIOError:
        raise LaunchError(f"Compass is already serving from {home.path}, at {settings.BASE_URL}.") from None


def _forget_the_last_demo(home: Home) -> None:
    database = Postgres(home)
    database.stop()
    shutil.rmtree(database.folder, ignore_errors=True)


def _set_up(environment: Environment, serves_pages: bool, demo: bool) -> str | None:
    """Brings the database up to date. Returns a sign-in link if this made the first user."""
    schema.check_database()
    schema.migrate()
    if environment.existing_secret_key() is None:
        _make_secret_key(environment)
    link = _first_sign_in_link() if serves_pages else None
    if demo:
        _set_up_the_demo()
    connection.close()
    connection.close_pool()  # type: ignore[attr-defined]
    return link


def _set_up_the_demo() -> None:
    from compass.ops.demo import play

    with tenant_scope(tenant_named(Tenant.DEFAULT).pk):
        play.set_up(account_named("admin"))


def _take_address(home: Home, listener: socket.socket) -> None:
    home.create()
    home.remember_address(port.local_url(listener))
    settings.BASE_URL = settings.PUBLIC_URL or port.local_url(listener)


def _make_secret_key(environment: Environment) -> None:
    environment.folder.secret_key()
    if environment.database_url:
        logger.warning(
            "Made a new secret key in %s. Every machine on this database needs the same one, as COMPASS_SECRET_KEY.",
            environment.folder.secret_key_file,
        )


def _first_sign_in_link() -> str | None:
    with suppress(Conflict), tenant_scope(tenant_named(Tenant.DEFAULT).pk):  # Another process may be first.
        if not Account.objects.filter(is_admin=True).exists():
            return tokens.sign_in_link(services.create_user(NewUser(handle="admin", admin=True)))
    return None


def _start_web(supervisor: Supervisor, home: Home, listener: socket.socket, count: int) -> Child:
    """Returns the first of the web processes."""
    if not port.is_loopback(listener) and not settings.PUBLIC_URL and not Environment.read().allowed_hosts:
        settings.ALLOWED_HOSTS = ["*"]
    run = partial(process.web, listener, _fresh_counters(home, listener))
    first, *_ = [supervisor.start("web", run, listens=True) for _ in range(count)]
    return first


def _start_background(supervisor: Supervisor, queues: Sequence[str], *, with_beat: bool) -> None:
    """The scheduler is a thread beside the first worker, since a process of its own would cost 20 MB."""
    jobs = {f"worker {queue}": partial(process.work, queue) for queue in queues}
    if jobs or with_beat:
        process.load_tasks()
    if with_beat:
        name = next(iter(jobs), "")
        supervisor.start(f"{name} beat".strip(), partial(process.schedule_beside, jobs.pop(name, signal.pause)))
    for name, job in jobs.items():
        supervisor.start(name, job)


def _fresh_counters(home: Home, listener: socket.socket) -> Path:
    """Where the web processes keep their metrics, so that any one of them can report for all."""
    folder = home.sockets / "metrics-{}-{}".format(*listener.getsockname())
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def _wait_until_ready(listener: socket.socket, web: Child) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    probe = urllib.request.Request(f"{port.local_url(listener)}/readyz", headers={"Host": "localhost"})
    while web.process.is_alive():
        with suppress(OSError), direct.open(probe, timeout=1):
            return
        time.sleep(0.1)
    raise LaunchError("The web process did not start. Its error is above.")


def _ignore_interrupts() -> None:
    """A second Ctrl-C must not abandon the orderly stop halfway."""
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.SIG_IGN)
