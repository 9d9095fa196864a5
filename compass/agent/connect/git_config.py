"""Makes Compass git's only credential helper for one host, in one worktree."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from compass.agent import AgentError
from compass.agent.connect import program
from compass.agent.worktree import Worktree

_EXTENSION = "extensions.worktreeConfig"
_OWN_FILE = "config.worktree"


def install(worktree: Worktree, github_url: str, receipts: dict[str, Any]) -> bool:
    """Returns whether anything changed."""
    own = worktree.git_dir / _OWN_FILE
    section = f"credential.{github_url.rstrip('/')}"
    # The empty value discards the helpers of every wider file, which would answer as the person or store the token.
    wanted = {f"{section}.helper": ["", _helper()], f"{section}.useHttpPath": ["true"]}
    before = {key: _get(own, key) for key in wanted}
    if before == wanted:
        return False
    receipt = receipts.setdefault(str(worktree.shared_dir), {"section": section, "before": {}, "extended": False})
    receipt["before"].setdefault(str(own), before)
    receipt["extended"] |= _allow_own_settings(worktree.shared_dir)
    for key, values in wanted.items():
        _set(own, key, values)
    return True


def remove(shared_dir: Path, receipts: dict[str, Any], *, in_use: Callable[[Path], bool]) -> list[Path]:
    """Clears every worktree that is not in use, since `git worktree add` copies these settings. Returns the files."""
    receipt = receipts.get(str(shared_dir))
    if receipt is None:
        return []
    keys = [f"{receipt['section']}.helper", f"{receipt['section']}.useHttpPath"]
    changed = [file for file in _own_files(shared_dir) if _helper() in _get(file, keys[0])]
    kept = [file for file in changed if in_use(_root(file.parent))]
    changed = [file for file in changed if file not in kept]
    for file in changed:
        before = receipt["before"].pop(str(file), {})
        for key in keys:
            _set(file, key, before.get(key, []))
        if not file.read_bytes():
            file.unlink()
    if not kept:
        del receipts[str(shared_dir)]
        if receipt["extended"] and not _own_files(shared_dir):
            _set(shared_dir / "config", _EXTENSION, [])
    return changed


def _allow_own_settings(shared_dir: Path) -> bool:
    shared = shared_dir / "config"
    if _git(shared, "--type=bool", "--get", _EXTENSION) == "true\n":
        return False
    # With the extension on, git would apply these two to every worktree. Its manual says to move them first.
    for key in ("core.bare", "core.worktree"):
        if (values := _get(shared, key)) not in ([], ["false"]):
            _set(shared_dir / _OWN_FILE, key, values)
            _set(shared, key, [])
    _set(shared, _EXTENSION, ["true"])
    return True


def _own_files(shared_dir: Path) -> list[Path]:
    return [*shared_dir.glob(_OWN_FILE), *shared_dir.glob(f"worktrees/*/{_OWN_FILE}")]


def _root(git_dir: Path) -> Path:
    pointer = git_dir / "gitdir"
    return (git_dir / pointer.read_text().strip()).resolve().parent if pointer.exists() else git_dir.parent


def _helper() -> str:
    return f"!{shlex.quote(str(program.git_helper()))}"


def _get(file: Path, key: str) -> list[str]:
    return _git(file, "--null", "--get-all", key).split("\0")[:-1]


def _set(file: Path, key: str, values: list[str]) -> None:
    if _get(file, key):
        _git(file, "--unset-all", key)
    for value in values:
        _git(file, "--add", key, value)


def _git(file: Path, *arguments: str) -> str:
    done = subprocess.run(["git", "config", "--file", str(file), *arguments], capture_output=True, text=True)
    if done.returncode and done.stderr:  # A key that is not set fails too, but silently.
        raise AgentError(f"git could not use {file}: {done.stderr.splitlines()[0]}")
    return done.stdout
