import pytest
from django.db import DatabaseError, connection

from compass.accounts.models import Account
from compass.core import prepared
from compass.core.errors import NotFound
from compass.core.tenancy import tenant_scope
from tests.support.threads import elsewhere


def backend():
    with connection.cursor() as cursor:
        return cursor.execute("SELECT pg_backend_pid()").fetchone()[0]


def test_a_pooled_connection_that_the_server_has_just_ended_is_not_handed_out(database):
    ended = elsewhere(backend)
    assert database.execute("SELECT pg_terminate_backend(%s, 5000)", [ended]).fetchone() == (True,)
    assert ended not in {elsewhere(backend) for _ in range(20)}


def refuse():
    raise NotFound("Not here.")


@pytest.mark.parametrize("fail", [refuse, lambda: prepared.rows("SELECT 1 / %(zero)s", zero=0)])
def test_a_rollback_undoes_the_writes_and_keeps_the_prepared_statements(user, fail):
    def statements():
        with connection.cursor() as cursor:
            return set(cursor.execute("SELECT statement, prepare_time FROM pg_prepared_statements").fetchall())

    @tenant_scope(user.tenant_id)
    def write_and_fail():
        Account.objects.update(display_name="Undone")
        fail()

    prepared.rows("SELECT 1")
    before = statements()
    with pytest.raises((NotFound, DatabaseError)):
        write_and_fail()

    assert set() < before <= statements()
    assert Account.objects.get().display_name == ""
