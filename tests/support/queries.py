from collections import Counter
from contextlib import contextmanager
from unittest import mock

from django.db.backends.utils import CursorWrapper


@contextmanager
def recorded_queries():
    """The SQL that any thread of this process sends."""
    sent, execute = [], CursorWrapper.execute

    def record(cursor, sql, *arguments):
        sent.append(sql)
        return execute(cursor, sql, *arguments)

    with mock.patch.object(CursorWrapper, "execute", record):
        yield sent


_ROWS_READ = "SELECT relname, seq_tup_read + coalesce(idx_tup_fetch, 0) FROM pg_stat_xact_user_tables"


@contextmanager
def rows_read():
    """The rows that PostgreSQL fetches from each table, for the transactions of any thread of this process."""
    read, execute = Counter(), CursorWrapper.execute

    def count(cursor, *arguments):
        if not cursor.db.in_atomic_block:  # Between transactions, PostgreSQL may reset its counters.
            return execute(cursor, *arguments)
        before = Counter(dict(cursor.db.connection.execute(_ROWS_READ)))
        result = execute(cursor, *arguments)
        read.update(Counter(dict(cursor.db.connection.execute(_ROWS_READ))) - before)
        return result

    with mock.patch.object(CursorWrapper, "execute", count):
        yield read
