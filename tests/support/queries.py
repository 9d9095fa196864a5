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
