"""Takes connections from psycopg's pool, but fails fast while PostgreSQL is down.

The pool cannot tell a busy server from a dead one: it makes each caller wait, and reconnects ever more slowly. So a
caller waits on it only briefly, and then tries the server directly. The pool's own health check costs every request a
round trip; here only a connection that may be broken gets one.
"""

import select
import time
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakKeyDictionary

import psycopg
from django.conf import settings
from psycopg.pq import TransactionStatus
from psycopg_pool import ConnectionPool, PoolTimeout

from compass.ops.database import pooler

if TYPE_CHECKING:
    from django.db.backends.postgresql import base
else:
    from django_rls.backends.postgresql import base

_BUSY_SECONDS = 5
_VERDICT_SECONDS = 0.5
"""How long one failure answers for everyone, so that callers do not each wait for an unreachable host."""
_TRUSTED_SECONDS = 2
"""For this long after its last use, a connection that the server has not closed is taken to work."""
_IN_TRANSACTION = (TransactionStatus.INTRANS, TransactionStatus.INERROR)

_last_used: WeakKeyDictionary[psycopg.Connection, float] = WeakKeyDictionary()


class DatabaseWrapper(base.DatabaseWrapper):
    pool: Any
    _outage: ClassVar[tuple[float, str] | None] = None

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        deadline = time.monotonic() + _BUSY_SECONDS
        if self._outage is not None:
            self._require_server(conn_params)
        while True:
            try:
                connection = super().get_new_connection(conn_params)
                if not self.pool or _works(connection):
                    return connection
                self.pool.putconn(connection)  # Replaces it.
            except PoolTimeout:
                self._require_server(conn_params)
                if time.monotonic() > deadline:
                    raise
                self.pool.check()  # Drops at once every connection that a restart broke.

    def _configure_connection(self, connection: psycopg.Connection) -> bool:
        """Has `compass.core.prepared` prepare its statements where that is safe. Django's own cursors never do."""
        is_safe = settings.POOLER_KEEPS_STATEMENTS or not pooler.is_behind_one(connection)
        connection.prepare_threshold = 0 if is_safe else None
        connection.prepared_max = 200  # Compass has more statements than the 100 that psycopg would keep.
        super()._configure_connection(connection)  # type: ignore[misc]
        return True  # There may be a transaction to commit.

    def _rollback(self) -> None:
        """Keeps the prepared statements. psycopg would drop them all, in case a rolled-back table is in one.

        Every refused call rolls back, and the calls after it would each have their statements planned again.
        """
        if self.connection is not None and self.connection.info.transaction_status in _IN_TRANSACTION:
            with self.wrap_database_errors:
                self.connection.pgconn.exec_(b"ROLLBACK")
        super()._rollback()  # type: ignore[misc]  # Does nothing if that worked, and raises if the connection is lost.

    @classmethod
    def _require_server(cls, conn_params: dict[str, Any]) -> None:
        if (outage := cls._outage) is not None and time.monotonic() < outage[0]:
            raise psycopg.OperationalError(outage[1])
        try:
            with psycopg.connect(**conn_params, autocommit=True) as direct:
                direct.execute("SELECT 1")  # A pooler lets a client in while PostgreSQL is down.
        except psycopg.OperationalError as error:
            cls._outage = (time.monotonic() + _VERDICT_SECONDS, str(error))
            raise
        cls._outage = None


def _works(connection: psycopg.Connection) -> bool:
    last_used, _last_used[connection] = _last_used.get(connection, 0), time.monotonic()
    unasked = select.poll()  # An idle connection has something to read only if the server has ended it.
    unasked.register(connection, select.POLLIN)
    if time.monotonic() - last_used > _TRUSTED_SECONDS or unasked.poll(0):
        try:
            ConnectionPool.check_connection(connection)
        except psycopg.OperationalError:
            connection.close()
    return not connection.closed
