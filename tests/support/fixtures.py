import asyncio
import os
import secrets
import shutil
import tempfile
from contextlib import ExitStack

import psycopg
import pytest
from django.db import connection, connections
from playwright.sync_api import expect, sync_playwright

from compass.accounts import tokens
from compass.accounts.models import Token
from compass.accounts.selectors import everyone
from compass.core import events
from compass.core.tenancy import tenant_scope
from compass.environment import Environment
from compass.launcher import heap, servers
from compass.launcher.postgres import Postgres
from tests.factories import AgentFactory, ChannelFactory, TenantFactory, UserFactory
from tests.support import migrated, tasks
from tests.support.clients import Api, Socket, Tools, Visitor
from tests.support.server import Server
from tests.support.threads import run_async

# Playwright keeps an event loop in the test's thread. Servers that the tests start do not inherit this.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

NAVIGATION = {"Sec-Fetch-Mode": "navigate"}
"""With this header, a sign-in link is spent at once."""


@pytest.fixture(scope="session")
def database(django_db_blocker):
    """Private servers and the schema. Gives an administrative connection, which no policy binds.

    The database `unused` is a copy that no test has touched.
    """
    environment = Environment.read()
    migrated.copy_into(environment.folder.path)
    with servers.running(environment.folder, environment.private_servers()), django_db_blocker.unblock():
        with psycopg.connect(Postgres(environment.folder).conninfo("postgres"), dbname="compass") as admin:
            admin.autocommit = True
            admin.execute("CREATE DATABASE unused TEMPLATE compass")
            admin.execute("ALTER DATABASE compass SET synchronous_commit = off")
            admin.execute("SET session_replication_role = replica")
            yield admin
        connection.close_pool()


@pytest.fixture(scope="session")
def application(database):
    """Holds the lifespan of the in-process ASGI application open."""
    with heap.loading():
        from compass.asgi import application

    incoming, outgoing = asyncio.Queue(), asyncio.Queue()

    async def tell(what):
        await incoming.put({"type": f"lifespan.{what}"})
        return await outgoing.get()

    async def start():
        return asyncio.create_task(application({"type": "lifespan"}, incoming.get, outgoing.put))

    lifespan = run_async(start())
    run_async(tell("startup"))
    yield lifespan
    run_async(tell("shutdown"))


@pytest.fixture
def new_tenant(database):
    for factory in (UserFactory, AgentFactory, ChannelFactory):
        factory.reset_sequence(force=True)  # Lists sort by name, so a name must not depend on which tests ran before.
    made = []
    yield lambda: made.append(TenantFactory()) or made[-1]
    # Without its tenant row, nothing that a test left can be reached by a sweep.
    database.execute("DELETE FROM core_tenant WHERE id = ANY(%s)", [[tenant.pk for tenant in made]])
    tasks.discard()


@pytest.fixture(scope="session")
def own_connection(database):
    """A connection outside the pool. Tests share it, since a new one fills PostgreSQL's caches anew."""
    pooled = connections["default"]
    own = type(pooled)({**pooled.settings_dict, "OPTIONS": {**pooled.settings_dict["OPTIONS"], "pool": False}})
    yield own
    own.close()


@pytest.fixture
def tenant(new_tenant, own_connection):
    """The test's own queries see this tenant. A service called directly still needs `tenant_scope`."""
    tenant = new_tenant()
    own_connection.settings_dict["OPTIONS"]["options"] = f"-c rls.tenant_id={tenant.pk}"  # Should it reconnect.
    if own_connection.connection is not None and not own_connection.is_usable():
        own_connection.close()
    with own_connection.cursor() as cursor:
        cursor.execute("SELECT set_config('rls.tenant_id', %s, false)", [str(tenant.pk)])
    pooled, connections["default"] = connections["default"], own_connection
    yield tenant
    connections["default"] = pooled


@pytest.fixture
def own_database(database, own_connection):
    """Moves this process to a new database, for a test of query plans. Use it before `tenant`.

    Gives an administrative connection. Nothing but the test vacuums or analyses.
    """

    def move_to(name):
        for each in (connections["default"], own_connection):
            each.close()
            each.settings_dict["NAME"] = name  # As Django's test runner does. Every thread shares these settings.
        connections["default"].close_pool()

    def set_autovacuum(state):
        database.execute(f"ALTER SYSTEM SET autovacuum = {state}")
        database.execute("SELECT pg_reload_conf()")

    set_autovacuum("off")
    database.execute("CREATE DATABASE alone OWNER compass TEMPLATE unused")
    move_to("alone")
    with psycopg.connect(database.info.dsn, dbname="alone", autocommit=True) as admin:
        # Redis and this process remember things by a tenant's id, so it must not be that of another test's.
        admin.execute("ALTER TABLE core_tenant ALTER id RESTART WITH 1000000")
        yield admin
    move_to("compass")
    database.execute("DROP DATABASE alone WITH (FORCE)")
    set_autovacuum("on")


@pytest.fixture
def user(tenant):
    return UserFactory(tenant=tenant, handle="ada")


@pytest.fixture
def tenant_admin(tenant):
    return UserFactory(tenant=tenant, handle="root", admin=True)


@pytest.fixture
def agent(user):
    return AgentFactory(owner=user, handle="mira")


@pytest.fixture
def api(application):
    """api(account) is a REST client in this process; api(account, server.url) one of a real server."""
    return lambda account, *url: Api(account.token, *url)


@pytest.fixture
def tools(application):
    return lambda account, *url: Tools(account.token, *url)


@pytest.fixture
def visitor(application):
    def sign_in(user):
        visitor = Visitor()
        visitor.request("GET", sign_in_path(user), headers=NAVIGATION)
        return visitor

    return sign_in


def sign_in_path(user):
    with tenant_scope(user.tenant_id):
        return f"/sign-in/{tokens.issue(user, Token.Kind.SIGN_IN)}"


@pytest.fixture(scope="session")
def shared_server(database):
    variables = {
        "COMPASS_METRICS_TOKEN": "scraper",
        "COMPASS_NOTIFY_SCHEMES": "json",
        "COMPASS_PUSH_HOSTS": "127.0.0.1",
    }
    server = Server(os.environ["COMPASS_HOME"], "--only", "web", "--only", "worker", **variables)
    try:
        yield server.start()
    finally:
        server.stop()


@pytest.fixture
def server(shared_server, monkeypatch):
    """A real web process and worker on the tests' database. It has no beat: send a sweep with `.delay(tenant.pk)`."""
    monkeypatch.setattr(tasks, "holding", False)
    earlier = len(shared_server.output)
    yield shared_server
    print(shared_server.output[earlier:])


@pytest.fixture
def installation():
    """installation(*arguments, **variables) is a `Server`, not yet started, with a data folder of its own."""
    with ExitStack() as stack:

        def make(*arguments, **options):
            server = Server(stack.enter_context(tempfile.TemporaryDirectory(prefix="compass-")), *arguments, **options)
            stack.callback(server.stop)
            return server

        yield make


@pytest.fixture
def on_the_tests_servers(database, settings):
    """The variables that give an `installation` the tests' PostgreSQL and Redis, which spares it a first start."""
    database_url = Postgres(Environment.read().folder).conninfo()
    return {"COMPASS_DATABASE_URL": database_url, "COMPASS_REDIS_URL": settings.REDIS_URL}


@pytest.fixture
def open_socket(server, tenant):
    with ExitStack() as stack:

        def connect(account=None, **options):
            if account is not None:
                options["additional_headers"] = {"Authorization": f"Bearer {account.token}"}
            socket = Socket(server.url, **options)
            stack.callback(socket.connection.close)
            skip_earlier_events(socket, tenant.pk if account is None else account.tenant_id)
            return socket

        yield connect


def skip_earlier_events(socket, tenant_id):
    """Those of a test's set-up may still be on their way. Events arrive in order, so this sends one after them."""
    mark = secrets.token_hex(8)
    with tenant_scope(tenant_id):
        events.publish(Socket.MARK, to=everyone, subject=tenant_id, mark=mark)
    socket.skip_to(mark)


@pytest.fixture(scope="session")
def browser():
    # The headless shell opens a page for a third of the processor time, having no window to draw around it.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser, server):
    """open_page(user, "/fleet") is a signed-in Chromium page whose socket is live. A console error fails the test.

    A test that will call `page.route` passes `routed=True`.
    """
    errors = []
    with ExitStack() as stack:

        def visit(user, path, *, routed=False, **options):
            page = stack.enter_context(browser.new_context(base_url=server.url, **options)).new_page()
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.on("console", lambda message: message.type == "error" and errors.append(message.text))
            page.console_errors = errors
            if routed:
                # An open page's first route takes effect only a moment after the call. This one is first, and early.
                page.route("**/nothing", lambda route: route.fallback())
            else:
                page.route = _refuse_to_route
            page.request.get(sign_in_path(user), headers=NAVIGATION, max_redirects=0)  # Without drawing the inbox.
            page.goto(path)
            if not path.startswith("/admin"):
                page.wait_for_selector("body[data-live]")
            return page

        yield visit
        assert errors == []


def _refuse_to_route(*arguments, **options):
    raise AssertionError("Open the page with routed=True, or a request may slip past the route.")
