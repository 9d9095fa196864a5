"""Builds what `--share files` sends: only the fields named here leave the machine."""

from __future__ import annotations

import json
import os
import platform
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from compass.agent import AgentError, remote_branches
from compass.agent.files import MOST_PATHS, MOST_REMOTES, PATH_LENGTH, changes
from compass.agent.git import Git
from compass.agent.worktree import Worktree

GIT_SECONDS = 60
MOST_BYTES = 1_000_000  # Of the files in a request, whose limit is 1 MiB.

_UNDER_WAY = {"MERGE_HEAD": "merge", "rebase-merge": "rebase", "rebase-apply": "rebase"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def build(worktree: Worktree) -> tuple[dict[str, Any], list[str]]:
    """Returns the request's body, and what its person should know about what it leaves out."""
    for marker, operation in _UNDER_WAY.items():
        if (worktree.git_dir / marker).exists():  # Git now counts the other side's changes as uncommitted.
            raise AgentError(f"a {operation} is under way, so the earlier paths stand until it is over")
    git = Git(worktree.root, seconds=GIT_SECONDS)
    found, settings = changes.find(git), git.settings()
    files = list(_files(found.paths))
    remotes = remote_branches.repositories(git, settings)[:MOST_REMOTES]
    body = {
        "remotes": [{"host": host, "repository": name} for host, name in remotes],
        "history": None if remotes else _history(git, worktree, found.head),
        # A copied repository has the same stamp, and two machines may have the same path.
        "worktree": changes.digest(worktree.stamp(create=True), str(worktree.root), platform.node()),
        "branch": _readable(remote_branches.describe(git, settings).get("branch", ""))[:255],
        "head_sha": found.head or None,
        "files": files,
    }
    caveats = []
    if left_out := len(found.paths) - len(files):
        caveats.append(f"{left_out:,} more are over the limits, and left out. Is something missing from .gitignore?")
    if not found.has_base:
        fix = "Fetch it, with --unshallow in a shallow clone, and run `git remote set-head origin --auto`"
        caveats.append(f"git cannot tell where this branch left the default one, so pushed work is left out. {fix}")
    return body, caveats


def _files(paths: dict[str, changes.Change]) -> Iterator[dict[str, Any]]:
    count, size = 0, 0
    for path, change in paths.items():
        file: dict[str, Any] = {"path": _readable(path), **change._asdict()}
        if len(file["path"]) <= PATH_LENGTH:
            count, size = count + 1, size + len(json.dumps(file)) + 2
            if count > MOST_PATHS or size > MOST_BYTES:
                return
            yield file


def _readable(name: str) -> str:
    """A file's name may be any bytes. This spells it the same on every system, and so that it is safe to print."""
    text = unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def _history(git: Git, worktree: Worktree, head: str) -> str:
    """Clones of one repository have the same first commit, wherever they were cloned from."""
    first = git.run("rev-list", "--max-parents=0", "--first-parent", head, "--") if head else ""
    return changes.digest(first or worktree.stamp(create=True))
