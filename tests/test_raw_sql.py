"""Hand-written SQL stays in each app's queries.py, in migrations, and in the modules that run the database itself."""

import ast
import re

import pytest

from tests.sources import ROOT, product_modules

PLUMBING = {
    "compass/agent/harnesses/copilot.py": "reads Copilot CLI's own SQLite file, where there is no Django",
    "compass/agent/usage/ledger.py": "keeps the tokens that a machine has counted in an SQLite file",
    "compass/agent/usage/opencode.py": "reads OpenCode's own SQLite file",
    "compass/core/isolation.py": "creates the row-level security policies",
    "compass/core/prepared.py": "runs the statements of the queries.py modules",
    "compass/launcher/postgres.py": "creates the private server's role and database",
    "compass/ops/database/pooler.py": "tries a pooler on connections of its own",
}

RUNS_SQL = re.compile(
    r"RawSQL|psycopg\.sql\b.*|.*\bprepared\.rows|.*\.(raw|extra|cursor|executemany)|schema_editor\.execute"
)
IS_SQL = re.compile(r"\b(SELECT\b.*\bFROM|INSERT INTO|UPDATE\b.*\bSET|DELETE FROM)\b", re.DOTALL)


def raw_sql(source):
    """The calls, imports and strings in a module that are hand-written SQL."""
    found = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(func) if RUNS_SQL.fullmatch(ast.unparse(func)):
                found.append(ast.unparse(func))
            case ast.ImportFrom(module, names):
                found += [each.name for each in names if RUNS_SQL.fullmatch(f"{module}.{each.name}")]
            case ast.Constant(str(text)) if IS_SQL.search(text):
                found.append(text)
    return found


def is_for_sql(file):
    return file.name == "queries.py" or file.parent.name == "migrations"


def test_only_the_named_modules_have_raw_sql():
    with_sql = {
        str(file.relative_to(ROOT)) for file in product_modules() if not is_for_sql(file) and raw_sql(file.read_text())
    }
    assert with_sql - set(PLUMBING) == set()


@pytest.mark.parametrize(
    "source",
    [
        "connection.cursor()",
        "Board.objects.raw(text)",
        "boards.extra(where=[text])",
        "RawSQL(text, [])",
        "prepared.rows(text)",
        "from compass.core.prepared import rows",
        "from psycopg import sql",
        "from psycopg.sql import SQL",
        "text = 'SELECT id FROM boards_board'",
    ],
)
def test_each_way_to_write_sql_is_noticed(source):
    assert raw_sql(source)
