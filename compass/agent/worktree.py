"""Finds a folder's git worktree.

Every hook does this, even in a folder that is not connected. So it follows the two pointers of git's documented layout,
`.git` and `commondir`, instead of starting git. Every other question goes to git itself.
"""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path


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

    def stamp(self, *, create: bool = False) -> str:
        """A random name that tells this worktree from a later one at the same path, or "" if it has none.

        It is kept in the worktree's own git folder, which git deletes with the worktree.
        """
        file = self.git_dir / "compass-worktree"
        if create:
            with suppress(OSError), file.open("x") as new:
                new.write(os.urandom(8).hex())
        with suppress(OSError):
            return _text(file)
        return ""

    @property
    def is_submodule(self) -> bool:
        return self.git_dir == self.shared_dir and self.git_dir.parent != self.root and "modules" in self.git_dir.parts


def _text(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).strip()
