"""Compares a pull request's files at an earlier head with the same files now.

A forge's own comparison starts at the two commits' common ancestor. After a rebase it would show the whole pull request
again, and all that the base has gained besides.
"""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from compass.core import diffs
from compass.core.diffs import FileDiff
from forge.providers.code import Code, TreeEntry

MOST_FILES = 100
MOST_FOLDERS = 200
MOST_LINES = 50_000
LARGEST_FILE_BYTES = 2**19
MATCHING_SECONDS = 2
AT_ONCE = 6


class _Versions(NamedTuple):
    path: str
    old: TreeEntry | None
    new: TreeEntry | None


class _Folder(NamedTuple):
    prefix: str
    old: str | None
    new: str | None
    paths: set[str]
    """Those that are wanted, relative to it."""


def since(code: Code, commit: str, paths: set[str]) -> tuple[list[FileDiff], bool]:
    """Returns how those of `paths` that differ have changed, and whether there may be more."""
    folders = [_Folder("", commit, code.head.sha, paths)]
    changed = sorted(islice(_differing(code, folders), MOST_FILES + 1), key=lambda versions: versions.path)
    files: list[FileDiff] = []
    give_up_at = time.thread_time() + MATCHING_SECONDS
    with ThreadPoolExecutor(AT_ONCE) as threads:
        shown = changed[:MOST_FILES]
        for versions, texts in zip(shown, threads.map(partial(_texts, code), shown), strict=True):
            affordable = time.thread_time() < give_up_at and sum(file.length for file in files) < MOST_LINES
            files.append(_compare(versions, texts if affordable else None))
    return files, len(changed) > MOST_FILES or len(folders) > MOST_FOLDERS


def _differing(code: Code, folders: list[_Folder]) -> Iterator[_Versions]:
    """Walks the two trees, and adds to `folders` only those that differ and lead to a wanted path."""
    for folder in islice(folders, MOST_FOLDERS):
        before, after = ({each.path: each for each in code.folder(sha)} if sha else {} for sha in folder[1:3])
        wanted: dict[str, set[str]] = {}
        for path in folder.paths:
            name, _, rest = path.partition("/")
            wanted.setdefault(name, set()).update(filter(None, [rest]))
        for name, inside in sorted(wanted.items()):
            both = before.get(name), after.get(name)
            old, new = (entry if entry and entry.type != "tree" else None for entry in both)
            if old != new:
                yield _Versions(folder.prefix + name, old, new)
            old_tree, new_tree = (entry.sha if entry and entry.type == "tree" else None for entry in both)
            if inside and old_tree != new_tree:
                folders.append(_Folder(f"{folder.prefix}{name}/", old_tree, new_tree, inside))


def _texts(code: Code, versions: _Versions) -> list[str | None] | None:
    """Returns None for a file that is too large. A submodule reads as it does in git's diffs."""

    def text(entry: TreeEntry) -> str:
        is_file = entry.type == "blob"
        return code.file(entry.sha).decode(errors="replace") if is_file else f"Subproject commit {entry.sha}\n"

    entries = versions.old, versions.new
    if any(entry and entry.size > LARGEST_FILE_BYTES for entry in entries):
        return None
    return [text(entry) if entry else None for entry in entries]


def _compare(versions: _Versions, texts: list[str | None] | None) -> FileDiff:
    path, old, new = versions
    unread = diffs.between(path, "" if old else None, "" if new else None)
    if texts is None or any(text.count("\n") > diffs.MOST_LINES_MATCHED for text in texts if text):
        return replace(unread, note=diffs.TOO_LARGE)
    if any("\0" in text for text in texts if text):
        return replace(unread, note="A binary file.")
    found = diffs.between(path, *texts)
    if old and new and old.mode != new.mode:
        return replace(found, note=f"The mode changed from {old.mode} to {new.mode}.")
    return found
