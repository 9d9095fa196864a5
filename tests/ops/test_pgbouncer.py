"""Compass behind a real PgBouncer in transaction mode."""

import json
import time
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from itertools import islice

import psycopg
import pytest
from django.db import connections
from psycopg.conninfo import conninfo_to_dict

from compass.accounts.models import Account
from compass.core import prepared
from compass.core.models import Tenant
from compass.core.tenancy import lock, tenant_scope
from compass.launcher import LaunchError
from compass.ops import queries, schema
from compass.ops.doctor import servers
from tests.asks.samples import answer, ask
from tests.factories import UserFactory
from tests.support.clients import Api
from tests.support.pgbouncer import needs_pgbouncer, pgbouncer
from tests.support.threads import at_once, elsewhere

pytestmark = [needs_pgbouncer, pytest.mark.slow]

POOLS = {
    "one": "dbname=compass pool_size=1",
    "two": "dbname=compass pool_size=2",
    "tokyo": "dbname=compass pool_size=1 timezone=Asia/Tokyo",
    "session": "dbname=compass pool_mode=session",
    "statement": "dbname=compass pool_mode=statement",
    "superuser": "dbname=compass user=postgres",
    "tenant": "dbname=compass connect_query='SET rls.tenant_id = 1'",
    "old": "dbname=pooled_old pool_size=2",
    "restored": "dbname=pooled_restored pool_size=1",
}


@pytest.fixture(scope="module")
def url(database):
    with pgbouncer(POOLS) as url:
        yield url


@pytest.fixture
def client(url):
    """Inside `with client(pool)`, this thread's queries go through that pool, on a connection of their own."""

    @contextmanager
    def through(pool):
        usual, address = connections["default"], conninfo_to_dict(url(pool))
        pooled = type(usual)({**usual.settings_dict, "NAME": address.pop("dbname"), "OPTIONS": address})
        connections["default"] = pooled
        try:
            yield
        finally:
            connections["default"] = usual
            pooled.close()

    return through


def value(sql):
    return prepared.rows(sql)[0][0]


def test_tenants_that_take_turns_on_one_server_connection_see_only_their_own_rows(client, new_tenant):
    users = [UserFactory(tenant=new_tenant(), handle=f"user{number}") for number in range(4)]

    def work(number, user):
        backends = set()
        with client("one"):
            for turn in range(8):
                with pytest.raises(ZeroDivisionError), tenant_scope(user.tenant_id):
                    Account.objects.update(display_name="Undone"), 1 / 0
                assert not Account.objects.exists()
                with tenant_scope(user.tenant_id):
                    lock("the same name")
                    assert value(f"SELECT {number}") == number  # Prepared, each client's would get the same name.
                    assert Account.objects.exclude(display_name="Undone").update(activity=str(turn)) == 1
                    assert [each.handle for each in Account.objects.iterator()] == [user.handle]
                    backends.add(value("SELECT pg_backend_pid()"))
                assert list(Account.objects.iterator(chunk_size=1)) == []
        return backends

    results = at_once(*(partial(work, number, user) for number, user in enumerate(users)))

    assert results == [results[0]] * 4
    assert len(results[0]) == 1
    with client("one"):
        assert value("SELECT count(*) FROM pg_prepared_statements") == 0
        assert value("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()") == 0
        assert value("SELECT count(*) FROM pg_settings WHERE source = 'session' AND name <> 'TimeZone'") == 0


def test_a_cursor_does_not_outlive_its_transaction(client):
    with client("one"):
        rows = Tenant.objects.iterator(chunk_size=1)
        next(rows)
        assert value("SELECT count(*) FROM pg_cursors WHERE is_holdable") == 0


def test_times_are_in_utc_whatever_zone_the_pools_other_clients_use(client, url):
    with psycopg.connect(url("tokyo"), autocommit=True) as other, client("tokyo"):
        for _ in range(2):
            assert other.execute("SHOW TimeZone").fetchone() == ("Asia/Tokyo",)
            assert value("SELECT now()").utcoffset() == timedelta(0)
            assert value("SELECT current_setting('TimeZone')") == "UTC"


@pytest.mark.parametrize("keeps", [False, True])
def test_statements_are_prepared_behind_a_pooler_only_by_the_setting(client, settings, keeps):
    settings.POOLER_KEEPS_STATEMENTS = keeps
    with client("session"):
        schema.check_database()
        assert value("SELECT count(*) FROM pg_prepared_statements") == keeps


def test_those_who_migrate_take_turns_in_a_pool_of_two_and_leave_no_lock(client, database):
    inside = []

    def migrate():
        with client("two"), queries.migration_lock():
            inside.append(1)
            time.sleep(0.05)
            queries.ping()
            return len(inside), inside.pop()

    assert at_once(*[migrate] * 3) == [(1, 1)] * 3
    held = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1"
    assert database.execute(held).rowcount == 0


@pytest.mark.parametrize(
    ("pool", "keeps", "finding", "starts"),
    [
        ("two", False, "ok    Pooler: It keeps transactions whole. Statements are planned at each run.", True),
        ("session", True, "ok    Pooler: It keeps transactions whole. Statements are prepared.", True),
        ("two", True, "FAIL  Pooler: The pooler mixes up its clients' prepared statements.", False),
        ("statement", False, "Set its pool_mode to transaction", False),
        ("tenant", False, "FAIL  Pooler: The pooler's connections come with rls.tenant_id set", False),
        ("superuser", False, "FAIL  PostgreSQL: The role is a superuser", False),
        ("one", False, "Raise its default_pool_size", True),
    ],
)
def test_doctor_names_a_pooler_that_is_set_up_wrongly(client, settings, monkeypatch, pool, keeps, finding, starts):
    settings.POOLER_KEEPS_STATEMENTS = keeps
    monkeypatch.setattr(servers, "POOLER_SECONDS", 0.2 if pool == "one" else 20)
    with client(pool):
        assert finding in "\n".join(map(str, islice(servers.database(), 2)))
        if starts:
            schema.check_database()
        else:
            with pytest.raises(LaunchError, match="pooler"):
                schema.check_database()


def test_doctor_names_no_pooler_where_there_is_none(database):
    assert elsewhere(lambda: next(servers.database())).subject == "PostgreSQL"


def test_it_migrates_serves_backs_up_and_restores(database, installation, url, settings, tmp_path):
    database.execute("CREATE DATABASE pooled_old OWNER compass TEMPLATE unused")
    database.execute("CREATE DATABASE pooled_restored OWNER compass")
    with psycopg.connect(url("old")) as old:  # One app is left for `serve` to migrate. The restore does them all.
        old.execute(
            "DROP TABLE axes_accessattemptexpiration, axes_accessattempt, axes_accesslog, axes_accessfailurelog"
        )
        old.execute("DELETE FROM django_migrations WHERE app = 'axes'")
    variables = {"COMPASS_REDIS_URL": settings.REDIS_URL.replace("db=0", "db=9")}
    server = installation("--only", "web", COMPASS_DATABASE_URL=url("old"), **variables).start()
    with psycopg.connect(url("old")) as migrated:
        assert migrated.execute("SELECT FROM axes_accessattempt").rowcount == 0
    person = Api(json.loads(server.run("create_user", "ada", "--json").stdout)["token"], server.url)
    agents = [Api(person.post("agents", {"handle": f"agent{number}"})["token"], server.url) for number in range(4)]

    def work(agent):
        answer(person, ask(agent))
        return [agent.patch("boards/me", {"tasks": [{"key": key, "title": key}]})["version"] for key in "abc"]

    assert at_once(*(partial(work, agent) for agent in agents)) == [[1, 2, 3]] * 4
    assert server.run("backup", tmp_path / "all.zip").returncode == 0
    server.stop()
    restored = installation(COMPASS_DATABASE_URL=url("restored"), **variables).run("restore", tmp_path / "all.zip")

    assert restored.stdout.startswith("Restored default"), restored.stderr
    with psycopg.connect(url("restored")) as copy:
        assert copy.execute("SELECT FROM boards_task").rowcount == 0
        copy.execute("SELECT set_config('rls.tenant_id', id::text, true) FROM core_tenant")
        assert copy.execute("SELECT FROM boards_task").rowcount == 12
    assert "WARNING" not in server.output.partition("Compass is ready")[2]
