"""The hand-written SQL of overlaps, which handles up to 2,000 paths at a time."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from psycopg.sql import SQL, Identifier
from pydantic_core import to_json

from boards.models import ChangedPath, ReportedWorktree
from compass.core import prepared

PATHS_KEPT = 20
"""With each overlap."""


class Change(NamedTuple):
    """What a worktree has done to one path. See `ChangedPath`."""

    uncommitted: bool
    commits: list[str]


class CommonPaths(NamedTuple):
    total: int = 0
    some: tuple[str, ...] = ()


def _statement(template: str) -> str:
    tables = {"paths": ChangedPath._meta.db_table, "worktrees": ReportedWorktree._meta.db_table}
    return SQL(template).format(**{name: Identifier(table) for name, table in tables.items()}).as_string()


# A side's change is its own unless the other has the commit that made it, as a branch has those below it in a stack.
# `OFFSET 0` keeps PostgreSQL to one look-up for each path, which either index serves, whatever the statistics say.
_COMMON = _statement("""
    SELECT other.agent_id, total, some_paths FROM (
        SELECT theirs.worktree_id, count(*) AS total,
            (array_agg(mine.path ORDER BY mine.path))[:%(kept)s::integer] AS some_paths
        FROM unnest(%(paths)s::text[]) wanted,
            LATERAL (
                SELECT * FROM {paths} WHERE worktree_id = %(worktree)s AND repo = %(repo)s AND path = wanted OFFSET 0
            ) mine,
            LATERAL (SELECT * FROM {paths} WHERE repo = mine.repo AND path = mine.path OFFSET 0) theirs
        WHERE (mine.uncommitted OR mine.commits[1] <> ALL(theirs.commits))
            AND (theirs.uncommitted OR theirs.commits[1] <> ALL(mine.commits))
        GROUP BY theirs.worktree_id
    ) common, LATERAL (SELECT agent_id, digest FROM {worktrees} WHERE id = worktree_id OFFSET 0) other
    WHERE other.digest <> %(digest)s
""")
_SAVE = _statement("""
    WITH gone AS (DELETE FROM {paths} WHERE worktree_id = %(worktree)s AND path = ANY(%(gone)s::text[]))
    INSERT INTO {paths} (worktree_id, repo, path, uncommitted, commits)
    SELECT %(worktree)s::bigint, %(repo)s::text, *
    FROM json_to_recordset(%(changes)s::json) AS change(path text, uncommitted boolean, commits text[])
    ON CONFLICT (worktree_id, path) DO UPDATE SET (uncommitted, commits) = (excluded.uncommitted, excluded.commits)
""")


def common_paths(worktree: ReportedWorktree, among: Collection[str]) -> dict[int, CommonPaths]:
    """Returns, by agent id, which of these paths of the worktree that agent has changed too, in another worktree.

    It reads only the rows of these paths. The ORM lacks the LATERAL joins.
    """
    mine = {"worktree": worktree.pk, "repo": worktree.repo, "digest": worktree.digest}
    rows = prepared.rows(_COMMON, **mine, paths=list(among), kept=PATHS_KEPT)
    return {agent_id: CommonPaths(total, tuple(some)) for agent_id, total, some in rows}


def save_paths(worktree: ReportedWorktree, changes: Mapping[str, Change], gone: Collection[str]) -> None:
    """Adds or replaces `changes`, and deletes `gone`. The ORM would build an object and five parameters for each."""
    rows = to_json([{"path": path, **change._asdict()} for path, change in changes.items()]).decode()
    prepared.rows(_SAVE, worktree=worktree.pk, repo=worktree.repo, changes=rows, gone=list(gone))
