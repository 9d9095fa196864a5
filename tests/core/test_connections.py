from django.db import connection

from tests.support.threads import elsewhere


def backend():
    with connection.cursor() as cursor:
        return cursor.execute("SELECT pg_backend_pid()").fetchone()[0]


def test_a_pooled_connection_that_the_server_has_just_ended_is_not_handed_out(database):
    ended = elsewhere(backend)
    assert database.execute("SELECT pg_terminate_backend(%s, 5000)", [ended]).fetchone() == (True,)
    assert ended not in {elsewhere(backend) for _ in range(20)}
