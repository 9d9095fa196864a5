"""Reads what a pull request changes: all of it, what came since an earlier head, or only the new commits."""

from dataclasses import dataclass

from compass.core import diffs
from compass.core.diffs import FileDiff
from compass.core.errors import Conflict, FailedPrecondition
from forge.models import Level
from forge.operations import interdiff
from forge.operations.call import ForgeCall
from forge.operations.inputs import DiffQuery, HeadQuery
from forge.providers.code import Code, Commit, Head
from forge.providers.errors import NotFoundError

MOST_LINES = 50_000
MOST_FILES = 3000


@dataclass(frozen=True)
class Changes:
    head: Head
    files: list[FileDiff]
    cut: bool
    """It changes more files than these."""


@dataclass(frozen=True)
class News:
    head: Head
    commits: list[Commit]
    rewritten: bool
    """The earlier head is no longer in the branch, and `commits` are all that it has now."""


def get_diff(call: ForgeCall, query: DiffQuery) -> Changes:
    code = _code(call, query.ref)
    if query.head_sha:
        require_head(code.head, query.head_sha)
    if not query.since:
        return read(code, only=query.path)
    try:
        now = Changes(code.head, [FileDiff(path=query.path)], cut=False) if query.path else read(code)
        paths = {path for file in now.files for path in (file.path, file.previous_path) if path}
        files, cut = interdiff.since(code, query.since, paths if query.path else paths | code.paths_at(query.since))
        return Changes(code.head, files, cut or now.cut)
    except NotFoundError:
        raise FailedPrecondition(f"{call.service.label} no longer has the commit {query.since[:7]}.", "since") from None


def list_new_commits(call: ForgeCall, query: HeadQuery) -> News:
    code = _code(call, query.ref)
    commits = code.commits() if code.head.sha != query.head_sha else [Commit(query.head_sha, "")]
    shas = [commit.sha for commit in commits]
    if query.head_sha not in shas:
        return News(code.head, commits, rewritten=True)
    return News(code.head, commits[shas.index(query.head_sha) + 1 :], rewritten=False)


def read(code: Code, *, only: str = "") -> Changes:
    raw = code.diff()
    files = diffs.parse(raw.text, most_lines=MOST_LINES, most_files=MOST_FILES + 1, only=only)
    return Changes(code.head, files[:MOST_FILES], raw.cut or len(files) > MOST_FILES)


def require_head(head: Head, seen: str) -> None:
    if head.sha != seen:
        raise Conflict(
            f"{head.ref} has moved from {seen[:7]} to {head.sha[:7]}, so nothing was done. Look at what is new first.",
            "head_sha",
        )


def _code(call: ForgeCall, text: str) -> Code:
    ref = call.authorize(text, Level.READ)
    return call.code_host.code_of(ref, call.authorize_moved)
