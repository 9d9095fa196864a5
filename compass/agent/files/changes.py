"""Asks git which paths a worktree has changed since it left the default branch. It writes and fetches nothing."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from compass.agent.files import MOST_COMMITS
from compass.agent.git import Git

MAX_HISTORY = 1000  # Commits, of the branch and of the default branch since.

_DEFAULT_NAMES = ("main", "master", "trunk", "develop")
_LOCK_FILE = re.compile(
    r".*(\.lockb?|\.lockfile|[.-]lock\.(json|ya?ml|hcl)|-shrinkwrap\.json)|go(\.work)?\.sum|Package\.resolved"
    r"|pylock(\..+)?\.toml",
    re.DOTALL,
)


class Change(NamedTuple):
    uncommitted: bool
    commits: list[str]  # The latest first.


class Changes(NamedTuple):
    head: str  # "" before the first commit.
    has_base: bool  # False if git cannot tell where the branch began, so that only what is not pushed counts.
    paths: dict[str, Change]  # Untracked files come last.


class _Edit(NamedTuple):
    time: str  # The commit's author time.
    path: str
    blob: str


def find(git: Git) -> Changes:
    head = git.run("rev-parse", "--quiet", "--verify", "HEAD").strip()
    remote, local = _default_branches(git) if head else ([], [])
    base = _merge_base(git, head, [*remote, *local])
    committed = _committed(git, head, base, remote, local) if base else _unpushed(git, head)
    paths = {path: Change(False, commits) for path, commits in committed.items()}
    paths.update({path: Change(True, committed.get(path, [])) for path in _uncommitted(git)})
    generated = _generated(git, list(paths))
    counted = (path for path in paths if path not in generated and not _LOCK_FILE.fullmatch(path.rpartition("/")[2]))
    return Changes(head, bool(base or not head), {path: paths[path] for path in counted})


def digest(*parts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:12]


def _default_branches(git: Git) -> tuple[list[str], list[str]]:
    """The refs that may be the default branch, on remotes and here. What any of them has is not this branch's work.

    `origin/HEAD` alone will not do: it may be missing, or still name the branch that was the default at the clone.
    """
    names = {*_DEFAULT_NAMES, git.run("config", "init.defaultBranch").strip() or "main"}
    remotes = [f"refs/remotes/{name}" for name in git.run("remote").split()]
    patterns = [f"{place}/{name}" for place in (*remotes, "refs/heads") for name in (*names, "HEAD")]
    listed = [
        line.split(" ") for line in git.run("for-each-ref", "--format=%(refname) %(symref)", *patterns).split("\n")
    ]
    found = sorted({each[1] or each[0] for each in listed if each[0] in patterns})
    remote = [ref for ref in found if not ref.startswith("refs/heads/")]
    # Commits made on the default branch itself are this worktree's until they are pushed.
    checked_out = git.run("symbolic-ref", "--quiet", "HEAD").strip() if remote else ""
    return remote, [ref for ref in found if ref not in remote and ref != checked_out]


def _merge_base(git: Git, head: str, others: list[str]) -> str:
    return git.attempt("merge-base", head, *others).stdout.strip() if head and others else ""


def _unpushed(git: Git, head: str) -> dict[str, list[str]]:
    base = _merge_base(git, head, ["@{upstream}"])
    return _committed(git, head, base, [base], []) if base else {}


def _committed(git: Git, head: str, base: str, remote: list[str], local: list[str]) -> dict[str, list[str]]:
    """Returns each path that differs from `base`, with a digest for each commit that changed it.

    A digest is not the commit's id, so that it lasts through a rebase: a branch that has yet to follow the one below it
    still shares that one's commits.
    """
    differing = list(_edits(git.run("diff-tree", "-r", "-z", "--no-renames", base, head)))
    if not differing:
        return {}
    # After a squash or a rebase on the forge, the default branch has had the file as it is here, but not the commit.
    landed = {(edit.path, edit.blob) for edit in _history(git, *remote, *local, f"^{head}")}
    commits: dict[str, list[str]] = {edit.path: [] for edit in differing if (edit.path, edit.blob) not in landed}
    for edit in _history(git, head, *(f"^{ref}" for ref in remote or local)):
        if edit.path in commits:
            commits[edit.path].append(digest(*edit))
    # A path that only a merge has changed has none.
    return {
        edit.path: commits[edit.path][:MOST_COMMITS] or [digest(*edit)] for edit in differing if edit.path in commits
    }


def _history(git: Git, *revisions: str) -> Iterator[_Edit]:
    """Plumbing, since `git log` obeys settings that change its output."""
    commits = git.run("rev-list", "--no-merges", "--topo-order", f"--max-count={MAX_HISTORY}", *revisions, "--")
    return _edits(git.run("diff-tree", "--stdin", "-r", "-z", "--no-renames", "--format=%at", stdin=commits))


def _edits(raw: str) -> Iterator[_Edit]:
    fields, time = iter(raw.split("\0")), ""
    for field in map(str.strip, fields):
        if field.startswith(":"):
            yield _Edit(time, next(fields), field.split()[3])
        else:
            time = field


def _uncommitted(git: Git) -> list[str]:
    """Without its optional lock, so that the agent's own `git add` never finds the index taken."""
    options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"]
    entries = git.run("--no-optional-locks", "status", *options).split("\0")
    # A folder is listed only if it is another repository or worktree.
    return [entry[3:] for entry in entries if entry and not entry.endswith("/")]


def _generated(git: Git, paths: list[str]) -> set[str]:
    fields = git.run("check-attr", "-z", "--stdin", "linguist-generated", stdin="\0".join(paths)).split("\0")
    return {path for path, value in zip(fields[::3], fields[2::3]) if value in ("set", "true")}
