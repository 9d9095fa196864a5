"""Reads what a pull request changes: all of it, what came since an earlier head, or only the new commits."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from compass.core import diffs
from compass.core.diffs import FileDiff
from compass.core.errors import Conflict, FailedPrecondition
from forge.models import Level
from forge.operations.call import ForgeCall
from forge.operations.inputs import DiffQuery, HeadQuery
from forge.providers.code import Code, Commit, Head, TreeEntry
from forge.providers.errors import NotFoundError

MOST_LINES = 50_000
MOST_FILES = 3000
MOST_FILES_COMPARED = 100
LARGEST_FILE_COMPARED = 2**19
AT_ONCE = 6

_Versions = tuple[str, TreeEntry | None, TreeEntry | None]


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
        return _since(code, query.since, query.path)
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


def _since(code: Code, commit: str, only: str) -> Changes:
    """Compares the pull request's files, then and now.

    A forge's own comparison starts at the commits' common ancestor, so after a rebase it would show everything again,
    and all that the base gained besides.
    """
    now = None if only else read(code)
    paths = {only} if now is None else code.paths_at(commit) | _paths(now.files)
    changed = sorted(_differing(code, "", commit, code.head.sha, paths), key=lambda versions: versions[0])
    with ThreadPoolExecutor(AT_ONCE) as threads:
        files = list(threads.map(lambda versions: _compare(code, *versions), changed[:MOST_FILES_COMPARED]))
    return Changes(code.head, files, len(changed) > len(files) or bool(now and now.cut))


def _paths(files: list[FileDiff]) -> set[str]:
    return {path for file in files for path in (file.path, file.previous_path) if path}


def _differing(code: Code, folder: str, old: str | None, new: str | None, paths: set[str]) -> Iterator[_Versions]:
    """Walks two trees along `paths`, which are relative to them, and enters only the folders that differ."""
    before, after = ({entry.path: entry for entry in code.folder(sha)} if sha else {} for sha in (old, new))
    for name in {path.partition("/")[0] for path in paths}:
        both = before.get(name), after.get(name)
        trees = [entry.sha if entry and entry.type == "tree" else None for entry in both]
        files = [entry if entry and entry.type != "tree" else None for entry in both]
        if files[0] != files[1]:
            yield folder + name, files[0], files[1]
        inside = {path.removeprefix(f"{name}/") for path in paths if path.startswith(f"{name}/")}
        if inside and trees[0] != trees[1]:
            yield from _differing(code, f"{folder}{name}/", trees[0], trees[1], inside)


def _compare(code: Code, path: str, old: TreeEntry | None, new: TreeEntry | None) -> FileDiff:
    unread = diffs.between(path, "" if old else None, "" if new else None)
    entries = [entry for entry in (old, new) if entry]
    if any(entry.type != "blob" for entry in entries):
        return replace(unread, note="A submodule.")
    if any(entry.size > LARGEST_FILE_COMPARED for entry in entries):
        return replace(unread, note=diffs.TOO_LARGE)
    before, after = (code.file(entry.sha).decode(errors="replace") if entry else None for entry in (old, new))
    if "\0" in f"{before}{after}":
        return replace(unread, note="A binary file.")
    found = diffs.between(path, before, after)
    if old and new and old.mode != new.mode:
        return replace(found, note=f"The mode changed from {old.mode} to {new.mode}.")
    return found
