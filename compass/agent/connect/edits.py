"""The kinds of change that `connect` makes to a file. Each is a pure function of its text, and has an inverse.

Text is None for a file that does not exist. `blanks` remembers what was there but empty, such as `"hooks": {}`, since
afterwards that cannot be told from what `connect` created and `disconnect` should remove.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from compass.agent.connect import Unreadable, jsonc, toml

_OUR_PROGRAM = re.compile(r"\.compass-agent/bin/compass-agent\b")
_WHOLE_FILE = "file"


class Edit(Protocol):
    @property
    def path(self) -> Path: ...
    @property
    def what(self) -> str: ...
    def apply(self, text: str | None, blanks: dict[str, str]) -> str: ...
    def undo(self, text: str, blanks: dict[str, str]) -> str | None: ...


@dataclass(frozen=True)
class OwnFile:
    path: Path
    what: str
    content: str

    def apply(self, text: str | None, blanks: dict[str, str]) -> str:
        if text is not None and not self._is_ours(text):
            raise Unreadable("it exists and is not Compass's. Move it away")
        return self.content

    def undo(self, text: str, blanks: dict[str, str]) -> str | None:
        return None if self._is_ours(text) else text

    def _is_ours(self, text: str) -> bool:
        return "compass_update_board" in text


@dataclass(frozen=True)
class Entry:
    """A member of the object at `place`, or without a key an item of the array there."""

    place: tuple[str, ...]
    key: str | None
    value: Any

    def found_in(self, container: jsonc.Node) -> list[jsonc.Node]:
        """Includes what an earlier version of `connect` wrote."""
        return [child for child in container.children if child.key == self.key and self._is_ours(child.value)]

    def _is_ours(self, value: object) -> bool:
        return value == self.value or bool(_OUR_PROGRAM.search(json.dumps(value)))


@dataclass(frozen=True)
class JsonEntries:
    path: Path
    what: str
    entries: list[Entry]

    def apply(self, text: str | None, blanks: dict[str, str]) -> str:
        if text is None or jsonc.is_blank(text):
            if text is not None:
                blanks[_WHOLE_FILE] = text
            text = f"{text}\n{{}}\n" if text else "{}\n"
        else:
            self._remember_blanks(text, blanks)
        for entry in self.entries:
            text = _add(text, entry)
        return text

    def undo(self, text: str, blanks: dict[str, str]) -> str | None:
        if jsonc.is_blank(text):
            return text
        before = text
        for entry in reversed(self.entries):
            text = _withdraw(text, entry, blanks)
        root = jsonc.parse(text)
        if text == before or _label(()) in blanks or text[root.start + 1 : root.end - 1].strip():
            return text
        return blanks.get(_WHOLE_FILE, text if text[: root.start].strip() or text[root.end :].strip() else None)

    def _remember_blanks(self, text: str, blanks: dict[str, str]) -> None:
        root = jsonc.parse(text)
        for entry in self.entries:
            *_, deepest = chain = _descend(root, entry.place)
            if not deepest.children:
                blanks[_label(entry.place[: len(chain) - 1])] = text[deepest.start : deepest.end]


def _add(text: str, entry: Entry) -> str:
    *_, container = chain = _descend(jsonc.parse(text), entry.place)
    reached, missing = entry.place[: len(chain) - 1], entry.place[len(chain) - 1 :]
    kind, described = (dict, "an object") if missing or entry.key else (list, "a list")
    if not isinstance(container.value, kind):
        raise Unreadable.at(text, container.start, f"{'.'.join(reached) or 'the file'} should be {described}")
    if missing:
        value: object = {entry.key: entry.value} if entry.key else [entry.value]
        for key in reversed(missing[1:]):
            value = {key: value}
        return jsonc.append(text, container, missing[0], value)

    ours = entry.found_in(container)
    if not ours and entry.key and (other := container.child(entry.key)):
        raise Unreadable.at(text, other.start, f'another server is called "{entry.key}". Rename or remove it')
    if not ours:
        return jsonc.append(text, container, entry.key, entry.value)
    if _OUR_PROGRAM.search(json.dumps(entry.value)) and not _runs_same_program(ours[0].value, entry.value):
        return _add(_take_out(text, container, ours[0]), entry)
    return text  # With whatever the person has tuned in it since.


def _runs_same_program(found: object, wanted: object) -> bool:
    def commands(value: object) -> set[str]:
        return set(re.findall(r'"command": "((?:[^"\\]|\\.)*)"', json.dumps(value)))

    return commands(wanted) <= commands(found)


def _withdraw(text: str, entry: Entry, blanks: dict[str, str]) -> str:
    chain = _descend(jsonc.parse(text), entry.place)
    ours = entry.found_in(chain[-1]) if len(chain) > len(entry.place) else []
    if not ours:
        return text
    text = _take_out(text, chain[-1], ours[0])
    for depth in range(len(entry.place), -1, -1):
        *parents, node = _descend(jsonc.parse(text), entry.place[:depth])
        if text[node.start + 1 : node.end - 1].strip():
            break
        if (blank := blanks.get(_label(entry.place[:depth]))) is not None:
            return text[: node.start] + blank + text[node.end :]
        if parents:
            text = jsonc.remove(text, parents[-1], node)
    return _withdraw(text, entry, blanks)


def _take_out(text: str, container: jsonc.Node, ours: jsonc.Node) -> str:
    """A harness's own editor files a person's new hook in any group with the same matcher, ours included."""
    if hooks := ours.child("hooks"):
        own = [hook for hook in hooks.children if _OUR_PROGRAM.search(json.dumps(hook.value))]
        if 0 < len(own) < len(hooks.children):
            return jsonc.remove(text, hooks, own[0])
    return jsonc.remove(text, container, ours)


def _descend(root: jsonc.Node, place: tuple[str, ...]) -> list[jsonc.Node]:
    """The nodes from the root towards a place, as far as they exist."""
    chain = [root]
    for key in place:
        child = chain[-1].child(key)
        if child is None:
            break
        chain.append(child)
    return chain


def _label(place: tuple[str, ...]) -> str:
    return "/" + "/".join(place)


@dataclass(frozen=True)
class TomlTable:
    path: Path
    what: str
    table: tuple[str, ...]
    values: dict[str, Any]

    def apply(self, text: str | None, blanks: dict[str, str]) -> str:
        if text == "":
            blanks[_WHOLE_FILE] = text
        text = text or ""
        newline = "\r\n" if "\r\n" in text else "\n"
        lines = {key: f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in self.values.items()}
        if any(lines["command"] in text[found.start : found.end] for found in self._ours(text)):
            return text
        text = self.undo(text, {}) or ""
        self._check_room(text)
        table = newline.join([f"[{'.'.join(self.table)}]", *lines.values()])
        if not text:
            return table + newline
        return text + newline + table + (newline if text.endswith("\n") else "")

    def undo(self, text: str, blanks: dict[str, str]) -> str | None:
        ours = self._ours(text)
        for found in reversed(ours):
            before, after = text[: found.start], text[found.end :]
            ends_the_file_bare = not text[: found.end].endswith("\n")
            if ends_the_file_bare or (not found.key and before.endswith(("\n\n", "\n\r\n"))):
                before = before.removesuffix("\n").removesuffix("\r")
            text = before + after
        return blanks.get(_WHOLE_FILE) if ours and not text else text

    def _ours(self, text: str) -> list[toml.Statement]:
        """The table with its subtables, which the harness adds itself, provided that it runs our program."""
        inside = [found for found in toml.statements(text) if found.table[: len(self.table)] == self.table]
        return inside if any(_OUR_PROGRAM.search(text[found.start : found.end]) for found in inside) else []

    def _check_room(self, text: str) -> None:
        for found in toml.statements(text):
            path = found.table + found.key
            if path[: len(self.table)] == self.table:
                raise Unreadable.at(
                    text, found.start, f'another server is called "{self.table[-1]}". Rename or remove it'
                )
            if found.key and path == self.table[: len(path)]:
                raise Unreadable.at(text, found.start, f"{path[0]} is inline. Write it as [{path[0]}.NAME] tables")
