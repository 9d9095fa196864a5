"""Changes several files so that either all of them change or none does."""

from __future__ import annotations

import os
import signal
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from compass.agent import AgentError, state

if TYPE_CHECKING:
    from compass.agent.state import State

_ENDING_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


class _Change(NamedTuple):
    name: Path  # As the person knows it, which may be a link.
    before: bytes | None  # None where there is no file.
    after: bytes | None
    mode: int


class FileChanges:
    """A plan. Reads see what is planned, and nothing reaches the disk until `editing` carries it out."""

    def __init__(self) -> None:
        self._changes: dict[Path, _Change] = {}  # By real path: settings are often links into a dotfiles repository.
        self._folders_to_prune: list[Path] = []

    def read(self, file: Path) -> bytes | None:
        return self._change(file).after

    def write(self, file: Path, content: bytes | None, *, mode: int | None = None) -> None:
        """None deletes the file. Without `mode`, a file keeps its own, and a new one is private."""
        change = self._change(file)
        self._changes[real_path(file)] = change._replace(after=content, mode=mode or change.mode)

    def prune(self, folders: list[Path]) -> None:
        """Removes those of the folders that end up empty."""
        self._folders_to_prune += folders

    def _change(self, file: Path) -> _Change:
        real = real_path(file)
        if real not in self._changes:
            with _blaming(file):
                content = _content(real)
                mode = 0o600 if content is None else stat.S_IMODE(real.stat().st_mode)
            self._changes[real] = _Change(file, content, content, mode)
        return self._changes[real]

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Carries the plan out, and takes it back if that or the block fails."""
        pending = {file: change for file, change in self._changes.items() if change.after != change.before}
        for file, change in pending.items():
            _check(file, change)
        new_folders = [folder for file in pending for folder in file.parents if not folder.exists()]
        done = []
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING_SIGNALS)
        try:
            for file, change in pending.items():
                with _blaming(change.name):
                    _put(file, change.after, change.mode)
                done.append(file)
            yield
        except BaseException:
            for file in reversed(done):
                _put(file, pending[file].before, pending[file].mode)
            _prune(new_folders)
            raise
        else:
            _prune(self._folders_to_prune)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextmanager
def editing() -> Iterator[tuple[State, FileChanges]]:
    """Yields the saved state and an empty plan. When the block ends, both are written or neither is."""
    with state.editing() as saved:
        files = FileChanges()
        yield saved, files
        with files.applied(), _blaming(state.file()):
            state.save(saved)


def real_path(file: Path) -> Path:
    return Path(os.path.realpath(file))  # Unlike `resolve`, it leaves a loop of links for the read to report.


def refusal(file: Path, reason: object) -> AgentError:
    return AgentError(f"Cannot edit {file}: {reason}. Nothing was changed.")


def _check(file: Path, change: _Change) -> None:
    folder = next(folder for folder in file.parents if folder.exists())
    link = "" if file == change.name else f"it links to {file}, and "
    if not os.access(folder, os.W_OK):
        raise refusal(change.name, f"{link}the folder {folder} is read-only")
    if change.before is not None and not os.access(file, os.W_OK):
        raise refusal(change.name, f"{link}the file is read-only")
    if _content(file) != change.before:  # A running harness saves its settings whenever it likes.
        raise refusal(change.name, "another program has just written it, so try again")


def _content(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return None


def _put(file: Path, content: bytes | None, mode: int) -> None:
    if content is None:
        file.unlink()
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        state.replace(file, content, mode=mode)


def _prune(folders: list[Path]) -> None:
    for folder in sorted(set(folders), reverse=True):
        with suppress(OSError):  # It is not empty.
            folder.rmdir()


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    """The system's own message would name a temporary file."""
    try:
        yield
    except OSError as error:
        raise refusal(file, (error.strerror or str(error)).lower()) from error
