"""Plans the edits to a harness's settings files, and keeps the receipts that `disconnect` needs to take them back."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from compass.agent import harnesses
from compass.agent.connect import Unreadable, short_path
from compass.agent.connect.edits import Edit
from compass.agent.connect.entries import Location
from compass.agent.connect.file_changes import FileChanges, real_path, refusal

_BOM = "\ufeff"


class SettingsFiles:
    """A variable such as `CODEX_HOME` moves a harness's settings, so one harness can have them in several locations.

    A location is the values of those variables. It is remembered, since a later command may be run without them.
    """

    def __init__(self, receipts: dict[str, Any], files: FileChanges) -> None:
        self._receipts = receipts
        self._files = files

    def install(self, harness: str) -> list[Edit]:
        """Sets a harness up in the location that the environment names. Returns the edits that changed something."""
        self._receipts[harness] = _unique([*self._locations(harness), _current_location(harness)])
        return [edit for edit in _edits(harness, _current_location(harness)) if self._apply(edit)]

    def refresh(self, harness: str) -> list[Edit]:
        """Like `install`, in every location where the harness has been set up."""
        return [edit for edit in self._all_edits(harness) if self._apply(edit)]

    def remove(self, harness: str, *, others: set[str], thorough: bool) -> list[str]:
        """Returns a line for each file. `others` are the harnesses that stay, whose files may be links to these.

        Entries that `connect` found in place came with synced settings, and another machine still uses them.
        They go only when `thorough`.
        """
        shared = [edit for other in sorted(others) for edit in self._all_edits(other)]
        edits = [*self._all_edits(harness), *_edits(harness, _current_location(harness))]
        self._receipts.pop(harness, None)
        done = []
        for edit in {edit.path: edit for edit in edits}.values():
            before = self._files.read(edit.path)
            if thorough or self._receipt_key(edit.path) in self._receipts:
                self._undo(edit, [other for other in shared if real_path(other.path) == real_path(edit.path)])
                if self._files.read(edit.path) != before:
                    done.append(f"Removed {edit.what} from {short_path(edit.path)}")
            elif self._undone(edit, {}) != before:
                reason = "it was there before this machine was connected. --everywhere removes it"
                done.append(f"Left {edit.what} in {short_path(edit.path)}: {reason}")
        return done

    def _apply(self, edit: Edit) -> bool:
        key = self._receipt_key(edit.path)
        receipt = self._receipts.get(key, {"blanks": {}, "folders": []})
        with _blaming(edit.path):
            bom, before = self._read(edit.path)
            after = edit.apply(before, receipt["blanks"])
        if after != before:
            self._files.write(edit.path, (bom + after).encode())
            receipt["folders"] += [str(folder) for folder in edit.path.parents if not folder.exists()]
            self._receipts[key] = receipt
        return after != before

    def _undo(self, edit: Edit, sharing: list[Edit]) -> None:
        key = self._receipt_key(edit.path)
        receipt = self._receipts.get(key, {"blanks": {}, "folders": []})
        self._files.write(edit.path, self._undone(edit, receipt["blanks"]))
        for other in sharing:
            self._apply(other)
        if not sharing:
            self._receipts.pop(key, None)
            self._files.prune([Path(folder) for folder in receipt["folders"]])

    def _undone(self, edit: Edit, blanks: dict[str, str]) -> bytes | None:
        with _blaming(edit.path):
            bom, before = self._read(edit.path)
            after = None if before is None else edit.undo(before, blanks)
        return None if after is None else (bom + after).encode()

    def _read(self, file: Path) -> tuple[str, str | None]:
        content = self._files.read(file)
        if content is None:
            return "", None
        text = content.decode()
        return _BOM if text.startswith(_BOM) else "", text.removeprefix(_BOM)

    def _receipt_key(self, file: Path) -> str:
        """One file has one receipt, under whichever of its names was edited first."""
        paths = (key for key in self._receipts if Path(key).is_absolute())
        return next((key for key in paths if real_path(Path(key)) == real_path(file)), str(file))

    def _all_edits(self, harness: str) -> list[Edit]:
        return [edit for location in self._locations(harness) for edit in _edits(harness, location)]

    def _locations(self, harness: str) -> list[dict[str, str]]:
        if harness in self._receipts:
            return list(self._receipts[harness])
        # The first release remembered only the files.
        likely = _unique([{}, _current_location(harness)])
        return [each for each in likely if any(str(edit.path) in self._receipts for edit in _edits(harness, each))]


def _current_location(harness: str) -> dict[str, str]:
    location = Location(os.environ)
    harnesses.get(harness).settings(location)
    return location.moved_by


def _edits(harness: str, variables: dict[str, str]) -> list[Edit]:
    return harnesses.get(harness).settings(Location(variables))


def _unique(locations: list[dict[str, str]]) -> list[dict[str, str]]:
    return [location for index, location in enumerate(locations) if location not in locations[:index]]


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise refusal(file, "it is not saved as UTF-8") from error
    except Unreadable as error:
        raise refusal(file, error) from error
