"""Makes Compass git's only credential helper for one host, in one worktree and its submodules."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from compass.agent.connect import program
from compass.agent.connect.file_changes import FileChanges, refusal
from compass.agent.git import Git, Setting
from compass.agent.worktree import Worktree

HELPER = f"!{program.GIT_HELPER_IN_SHELL}"
# Should the helper be missing or crash, git would go on to an editor's askpass program, which answers as the person.
STOP = "!f() { echo quit=1; }; f"

_EXTENSION = "extensions.worktreeConfig"
_OWN_FILE = "config.worktree"
_MAIN_WORKTREE_KEYS = ("core.bare", "core.worktree")
_ANY_VERSION_OF_THE_HELPER = re.compile(r"!.*\.compass-agent/bin/git-credential-compass'?")


def is_helper(value: str) -> bool:
    return bool(_ANY_VERSION_OF_THE_HELPER.fullmatch(value))


def served_urls(settings: list[Setting]) -> list[str]:
    """The hosts for which these settings name Compass's helper."""
    keys = [setting.key for setting in settings if is_helper(setting.value)]
    return [found[1] for key in dict.fromkeys(keys) if (found := re.fullmatch(r"credential\.(.+)\.helper", key))]


def install(worktree: Worktree, host_url: str, receipts: dict[str, Any], files: FileChanges) -> bool:
    """Returns whether anything changed."""
    receipt = receipts.setdefault(str(worktree.shared_dir), {"before": {}, "extended": False})
    extended = _allow_own_settings(worktree.shared_dir, files)
    receipt["extended"] |= extended
    # Each worktree has its own clones of the submodules, so their settings affect no other worktree.
    submodules = [submodule.git_dir / "config" for submodule in _cloned_submodules(worktree)]
    receipt.setdefault("submodules", {}).update({str(file): str(worktree.root) for file in submodules})

    configs = [_ConfigFile(file, files) for file in (worktree.git_dir / _OWN_FILE, *submodules)]
    wanted = _settings_for(host_url.rstrip("/"))
    outdated = [
        config for config in configs if any(config.get(key)[-len(ours) :] != ours for key, ours in wanted.items())
    ]
    for config in outdated:
        _withdraw(config, receipt)
        for key, values in wanted.items():
            config.add(key, values)
    return extended or bool(outdated)


def remove(
    shared_dir: Path, receipts: dict[str, Any], files: FileChanges, *, in_use: Callable[[Path], bool]
) -> list[Path]:
    """Clears every worktree that is not in use, since `git worktree add` copies these settings. Returns the files."""
    receipt = receipts.get(str(shared_dir), {"before": {}, "extended": False})
    own_files = [*shared_dir.glob(_OWN_FILE), *shared_dir.glob(f"worktrees/*/{_OWN_FILE}")]
    roots = {file: _root(file.parent) for file in own_files}
    roots.update({Path(file): Path(root) for file, root in receipt.get("submodules", {}).items()})
    using = [file for file in roots if served_urls(_ConfigFile(file, files).settings())]
    cleared = [file for file in using if not in_use(roots[file])]
    for file in cleared:
        _withdraw(_ConfigFile(file, files), receipt)
    if cleared == using:
        receipts.pop(str(shared_dir), None)
        if receipt["extended"]:
            _forbid_own_settings(shared_dir, own_files, files)
    return cleared


def _cloned_submodules(worktree: Worktree) -> Iterator[Worktree]:
    for submodule in map(Worktree.at, Git(worktree.root).submodules()):
        if submodule and submodule.is_submodule:
            yield submodule
            yield from _cloned_submodules(submodule)


def _settings_for(url: str) -> dict[str, list[str]]:
    host = urlsplit(url).hostname
    return {
        # The empty value discards every earlier helper, which would answer as the person or store the token.
        f"credential.{url}.helper": ["", HELPER, STOP],
        f"credential.{url}.useHttpPath": ["true"],
        # Over ssh, git would use the person's key and ask no helper.
        f"url.{url}/.insteadOf": [f"git@{host}:", f"ssh://git@{host}/", f"ssh://git@{host}:22/"],
    }


def _withdraw(config: _ConfigFile, receipt: dict[str, Any]) -> None:
    """Takes out what any version of `install` added, and nothing else."""
    replaced = receipt["before"].pop(str(config.file), {})  # The first release replaced the person's own values.
    for url in served_urls(config.settings()):
        for key, ours in _settings_for(url).items():
            present = config.get(key)
            rest = [HELPER if is_helper(value) else value for value in reversed(present)]
            for value in set(ours) & set(rest):
                rest.remove(value)
            config.set(key, [*replaced.get(key, []), *reversed(rest)])


def _allow_own_settings(shared_dir: Path, files: FileChanges) -> bool:
    """Lets each worktree have settings of its own. Returns whether they could not before."""
    shared = _ConfigFile(shared_dir / "config", files)
    if shared.is_true(_EXTENSION):
        return False
    # With the extension on, git would apply these to every worktree. Its manual says to move them first.
    for key in _MAIN_WORKTREE_KEYS:
        if (values := shared.get(key)) not in ([], ["false"]):
            _ConfigFile(shared_dir / _OWN_FILE, files).set(key, values)
            shared.set(key, [])
    shared.set(_EXTENSION, ["true"])
    return True


def _forbid_own_settings(shared_dir: Path, own_files: list[Path], files: FileChanges) -> None:
    """The inverse, unless a worktree has gained other settings since, as a sparse checkout does."""
    shared, main = (_ConfigFile(shared_dir / name, files) for name in ("config", _OWN_FILE))
    moved = [setting for setting in main.settings() if setting.key in _MAIN_WORKTREE_KEYS]
    if [setting for file in own_files for setting in _ConfigFile(file, files).settings()] == moved:
        for setting in moved:
            shared.set(setting.key, [setting.value])
            main.set(setting.key, [])
        shared.set(_EXTENSION, [])


def _root(git_dir: Path) -> Path:
    pointer = git_dir / "gitdir"
    return (git_dir / pointer.read_text().strip()).resolve().parent if pointer.exists() else git_dir.parent


class _ConfigFile:
    """One of git's configuration files, as planned. Git itself reads and edits it, in a temporary copy."""

    def __init__(self, file: Path, files: FileChanges) -> None:
        self.file = file
        self._files = files

    def settings(self) -> list[Setting]:
        entries = [entry.partition("\n") for entry in self._git("--null", "--list").split("\0")[:-1]]
        return [Setting(str(self.file), key, value) for key, _, value in entries]

    def get(self, key: str) -> list[str]:
        return self._git("--null", "--get-all", key).split("\0")[:-1]

    def is_true(self, key: str) -> bool:
        return self._git("--type=bool", "--get", key) == "true\n"

    def add(self, key: str, values: list[str]) -> None:
        for value in values:
            self._git("--add", key, value)

    def set(self, key: str, values: list[str]) -> None:
        if self.get(key) != values:
            self._git("--unset-all", key)
            self.add(key, values)

    def _git(self, *arguments: str) -> str:
        before = self._files.read(self.file) or b""
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "config")
            copy.write_bytes(before)
            done = Git(Path(folder)).attempt("config", "--file", str(copy), *arguments)
            if done.returncode and done.stderr:
                raise refusal(self.file, done.stderr.splitlines()[0].replace(str(copy), "it"))
            if (after := copy.read_bytes()) != before:
                self._files.write(self.file, after or None, mode=None if before else 0o644)
        return done.stdout
