"""Notices a connection pooler such as PgBouncer, and finds what is wrong with its set-up.

In transaction mode a pooler lends a server's connection for one transaction at a time. psycopg numbers its prepared
statements afresh on each connection, so under the same name one client could then run another's statement.
"""

import secrets
import select
from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple

import psycopg
from django.conf import settings
from psycopg.pq import ExecStatus


class Fault(NamedTuple):
    detail: str
    mend: str


def is_behind_one(connection: psycopg.Connection) -> bool:
    """A pooler makes up the process id with which it greets a client, since no one process will serve it."""
    return connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,)


def is_in_use(parameters: Mapping[str, Any]) -> bool:
    with _connect(parameters) as connection:
        return is_behind_one(connection)


def faults(parameters: Mapping[str, Any]) -> list[Fault]:
    """Returns the reasons not to run behind this pooler. Without a pooler there are none."""
    found = []
    try:
        with _connect(parameters) as connection:
            if not is_behind_one(connection):
                return []
            with connection.transaction():
                tenant = connection.execute("SELECT current_setting('rls.tenant_id', true)").fetchone()
        if tenant and tenant[0]:
            mend = "Remove what sets it, such as a connect_query or another program, and restart the pooler."
            found.append(Fault("The pooler's connections come with rls.tenant_id set, which opens a tenant.", mend))
        if settings.POOLER_KEEPS_STATEMENTS and not _keeps_statements(parameters):
            mend = "Unset COMPASS_POOLER_KEEPS_STATEMENTS, or set max_prepared_statements in PgBouncer 1.21 or later."
            found.append(Fault("The pooler mixes up its clients' prepared statements.", mend))
    except psycopg.OperationalError as error:
        mend = "Set its pool_mode to transaction, and see that it reaches PostgreSQL."
        found.append(Fault(f"The pooler ran no transaction: {str(error).splitlines()[0]}.", mend))
    return found


def serves_two_at_once(parameters: Mapping[str, Any], *, within: float) -> bool:
    with _connect(parameters) as first, closing(_connect(parameters)) as second, first.transaction():
        second.pgconn.send_query(b"SELECT 1")
        return bool(select.select([second], [], [], within)[0])


def _keeps_statements(parameters: Mapping[str, Any]) -> bool:
    """Two clients each prepare a statement under one name, and run it out of step with each other."""
    name = f"compass_{secrets.token_hex(8)}".encode()
    with _connect(parameters) as first, _connect(parameters) as second:
        clients = {b"1": first.pgconn, b"2": second.pgconn}
        if any(
            client.prepare(name, b"SELECT " + own).status != ExecStatus.COMMAND_OK for own, client in clients.items()
        ):
            return False
        for own in [b"2", b"1", b"1", b"2"] * 3:
            result = clients[own].exec_prepared(name, None)
            if result.status != ExecStatus.TUPLES_OK or result.get_value(0, 0) != own:
                return False
    return True


def _connect(parameters: Mapping[str, Any]) -> psycopg.Connection:
    return psycopg.connect(**parameters, autocommit=True)
