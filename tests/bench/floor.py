"""`python -m tests.bench.floor TOKEN KEY` times the statements of one patch, sent straight to PostgreSQL."""

import json
import sys
from unittest import mock

import django
import psycopg
from django.db import connection
from django.test import Client

from tests.bench.work import in_turns


def statements_of_a_patch(token, key):
    sent, execute = [], psycopg.Cursor.execute

    def record(cursor, sql, parameters=None, **options):
        sent.append((sql, parameters))
        return execute(cursor, sql, parameters, **options)

    client = Client(headers={"Host": "localhost", "Authorization": f"Bearer {token}"})
    with mock.patch.object(psycopg.Cursor, "execute", record):
        for _ in range(2):  # The first also notes that the agent was seen.
            sent.clear()
            client.patch("/api/v1/boards/me", {"tasks": [{"key": key, "note": "Floor."}]}, "application/json")
    return [(sql, parameters) for sql, parameters in sent if sql]


if __name__ == "__main__":
    django.setup()
    statements = statements_of_a_patch(*sys.argv[1:])
    parameters = {**connection.get_connection_params(), "cursor_factory": psycopg.Cursor, "prepare_threshold": 0}
    with psycopg.connect(**parameters) as database:

        def transaction(_):
            for statement in statements:
                database.execute(*statement)
            database.commit()

        print(json.dumps(in_turns([transaction], 300)[0].samples))
