"""Finds a folder's git worktree by reading git's files, which is several times cheaper than starting git."""

from __future__ import annotations

import os
import re
from pathlib import Path

_REMOTE = r'(?ims)^\s*\[remote\s+"([^"]+)"\][^[]*?^\s*url\s*=\s*"?([^\s"]+)'
_HOSTED = r"(?:(?:https?|ssh|git)://[^/]+/|[^/:]+:/?)([\w.-]+/[\w.-]+?)(?:\.git)?/?"


class Worktree:
    def __init__(self, root: Path, git_dir: Path) -> None:
        self.root = root
        self.git_dir = git_dir
        pointer = git_dir / "commondir"
        self.shared_dir = (git_dir / _text(pointer)).resolve() if pointer.exists() else git_dir

    @classmethod
    def at(cls, folder: Path) -> Worktree | None:
        """The worktree whose top is exactly this folder."""
        marker = folder / ".git"
        if marker.is_file():
            return cls(folder, (folder / _text(marker).removeprefix("gitdir: ")).resolve())
        return cls(folder, marker) if marker.is_dir() else None

    @classmethod
    def around(cls, folder: Path) -> Worktree | None:
        return next(filter(None, map(cls.at, (folder, *folder.parents))), None)

    @property
    def is_submodule(self) -> bool:
        return self.git_dir == self.shared_dir and self.git_dir.parent != self.root and "modules" in self.git_dir.parts

    def branch(self) -> str | None:
        """None on a detached head, and on the remote's default branch, which is nobody's own work."""
        name = _target(self.git_dir / "HEAD", "refs/heads/")
        default = _target(self.shared_dir / "refs/remotes/origin/HEAD", "refs/remotes/origin/")
        return None if name in (default, ".invalid") else name

    def repository(self) -> str | None:
        """`owner/name` of `origin`, or else of the first remote. The rest of the address may hold a password."""
        remotes = dict(re.findall(_REMOTE, _text(self.shared_dir / "config")))
        address = remotes.get("origin") or next(iter(remotes.values()), "")
        found = re.fullmatch(_HOSTED, address, re.ASCII)
        return found[1].lower() if found else None


def _target(symbolic_ref: Path, prefix: str) -> str | None:
    _, found, name = _text(symbolic_ref).partition(f"ref: {prefix}")
    return name if found else None


def _text(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).strip() if file.exists() else ""
