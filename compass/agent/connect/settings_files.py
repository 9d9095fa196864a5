"""Carries edits out on disk. All are worked out before any is written, so one bad file leaves every file alone."""

from __future__ import annotations

import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from compass.agent import AgentError, state
from compass.agent.connect import Unreadable
from compass.agent.connect.edits import Edit

_BOM = "\ufeff"


class Change(NamedTuple):
    edit: Edit
    text: str | None  # None deletes the file.
    receipt: dict[str, Any]


def plan_install(edits: list[Edit], receipts: dict[str, Any]) -> list[Change]:
    changes = []
    for edit in edits:
        receipt = receipts.get(str(edit.path), {"blanks": {}, "folders": []})
        receipt["folders"] += [str(folder) for folder in edit.path.parents if not folder.exists()]
        with _blaming(edit.path):
            bom, before = _read(edit.path)
            after = edit.apply(before, receipt["blanks"])
        if after != before:
            changes.append(Change(edit, bom + after, receipt))
    return changes


def plan_removal(edits: list[Edit], receipts: dict[str, Any]) -> list[Change]:
    changes = []
    for edit in edits:
        receipt = receipts.pop(str(edit.path), {"blanks": {}, "folders": []})
        with _blaming(edit.path):
            bom, before = _read(edit.path)
            after = None if before is None else edit.undo(before, receipt["blanks"])
        if after != before:
            changes.append(Change(edit, None if after is None else bom + after, receipt))
    return changes


def write(change: Change) -> None:
    file = change.edit.path.resolve()  # Settings are often links into a dotfiles repository, and must stay so.
    if change.text is None:
        file.unlink()
        for folder in change.receipt["folders"]:
            with suppress(OSError):  # The harness has put its own files there since.
                Path(folder).rmdir()
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        state.replace(file, change.text.encode(), mode=stat.S_IMODE(file.stat().st_mode) if file.exists() else 0o600)


def _read(file: Path) -> tuple[str, str | None]:
    if not file.exists():
        return "", None
    text = file.read_bytes().decode()
    return _BOM if text.startswith(_BOM) else "", text.removeprefix(_BOM)


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise AgentError(f"Cannot edit {file}: it is not saved as UTF-8. Nothing was changed.") from error
    except Unreadable as error:
        raise AgentError(f"Cannot edit {file}: {error}. Nothing was changed.") from error
