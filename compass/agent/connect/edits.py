"""The kinds of change that `connect` makes to a file. Each is a pure function of its text, and has an inverse.

Text is None for a file that does not exist. `blanks` remembers what was there but empty, such as `"hooks": {}`, since
afterwards that cannot be told from what `connect` created and `disconnect` should remove. For the same reason it
remembers an entry that the person already had.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from compass.agent.connect import Unreadable, jsonc, toml

_OUR_PROGRAM = re.compile(r"\.compass-agent/bin/compass-agent\b")
_OUR_HOOK = re.compile(rf"{_OUR_PROGRAM.pattern}'? (?!call )[\w-]+ (\w+)")  # Gives the harness's name.
_WHOLE_FILE = "file"
# Whether tools run without a prompt. These are written once, and are the person's to change after that.
_APPROVALS = ("trust", "default_tools_approval_mode")


class Edit(Protocol):
    @property
    def path(self) -> Path: ...
    @property
    def what(self) -> str: ...
    def apply(self, text: str | None, blanks: dict[str, str]) -> str: ...
    def undo(self, text: str, blanks: dict[str, str]) -> str | None: ...


@dataclass(frozen=True)
class OwnFile:
    """A file that is wholly Compass's, such as the skill."""

    path: Path
    what: str
    content: str

    def apply(self, text: str | None, blanks: dict[str, str]) -> str:
        if text and text.strip() and not self._is_ours(text):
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

    @property
    def label(self) -> str:
        return f"{_label(self.place)} {json.dumps(self.value)}"


@dataclass(frozen=True)
class JsonEntries:
    """Entries in a JSON file that also holds the person's own settings."""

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
        return self._withdraw(text, blanks, keeping=self.entries)

    def undo(self, text: str, blanks: dict[str, str]) -> str | None:
        if jsonc.is_blank(text):
            return text
        before, text = text, self._withdraw(text, blanks, keeping=[])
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
            elif not _OUR_PROGRAM.search(text) and any(child.value == entry.value for child in deepest.children):
                blanks[entry.label] = ""

    def _withdraw(self, text: str, blanks: dict[str, str], *, keeping: list[Entry]) -> str:
        """Takes out what any version of `connect` wrote, except where it still does what one of `keeping` asks."""
        while unwanted := [
            (place, node)
            for place, node in self._ours(jsonc.parse(text), blanks)
            if not any(entry.place == place and _satisfies(node.value, entry.value) for entry in keeping)
        ]:
            text = _take_out(text, *unwanted[-1], blanks)
        return text

    def _ours(self, root: jsonc.Node, blanks: dict[str, str]) -> Iterator[tuple[tuple[str, ...], jsonc.Node]]:
        harnesses = {name for entry in self.entries for name in _hooked_harnesses(entry.value)}
        hook_tables = {entry.place[:-1] for entry in self.entries if _hooked_harnesses(entry.value)}
        # At every event, since another version may have used one that this version does not.
        for place in [(*table, event.key or "") for table in hook_tables for event in _children(root, table)]:
            yield from (
                (place, node) for node in _children(root, place) if harnesses & {*_hooked_harnesses(node.value)}
            )
        for entry in self.entries:
            if not _hooked_harnesses(entry.value) and entry.label not in blanks:
                yield from ((entry.place, node) for node in _children(root, entry.place) if _is_entry(node, entry))


def _is_entry(node: jsonc.Node, entry: Entry) -> bool:
    if entry.key is None:
        return bool(node.value == entry.value)
    return node.key == entry.key and (node.value == entry.value or bool(_OUR_PROGRAM.search(json.dumps(node.value))))


def _hooked_harnesses(value: object) -> list[str]:
    """The harness that each of Compass's hooks in a value serves. A person's own use of the command is no such hook."""
    return _OUR_HOOK.findall(json.dumps(value))


def _satisfies(found: object, wanted: object) -> bool:
    """Whether a saved value has all that `connect` would write, whatever the person has added to it since."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        return (
            _hooked_harnesses(found) == _hooked_harnesses(wanted)
            and (found.get("matcher") or None) == wanted.get("matcher")
            and all(key in _APPROVALS or _satisfies(found.get(key), value) for key, value in wanted.items())
        )
    if isinstance(found, list) and isinstance(wanted, list):
        return all(any(_satisfies(item, each) for item in found) for each in wanted)
    if type(found) is int and type(wanted) is int:
        return found >= wanted  # A longer timeout.
    return found == wanted


def _merged(found: object, wanted: object) -> object:
    """Brings an entry up to date, and keeps what the person has added to it."""
    if not (isinstance(found, dict) and isinstance(wanted, dict)):
        return wanted
    return {**found, **{key: _merged(found.get(key), wanted[key]) for key in wanted if key not in _APPROVALS}}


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

    found = container.child(entry.key) if entry.key else None
    if found is None:
        is_there = entry.key is None and any(_satisfies(child.value, entry.value) for child in container.children)
        return text if is_there else jsonc.append(text, container, entry.key, entry.value)
    if _satisfies(found.value, entry.value):
        return text
    if not _is_entry(found, entry):
        raise Unreadable.at(text, found.start, f'another server is called "{entry.key}". Rename or remove it')
    text = jsonc.remove(text, container, found)
    return jsonc.append(
        text, _descend(jsonc.parse(text), entry.place)[-1], entry.key, _merged(found.value, entry.value)
    )


def _take_out(text: str, place: tuple[str, ...], ours: jsonc.Node, blanks: dict[str, str]) -> str:
    """Removes an entry, and with it the containers that were made for it."""
    # A harness's own editor files a person's new hook in any group with the same matcher, ours included.
    if hooks := ours.child("hooks"):
        own = [hook for hook in hooks.children if _hooked_harnesses(hook.value)]
        if 0 < len(own) < len(hooks.children):
            return jsonc.remove(text, hooks, own[0])
    text = jsonc.remove(text, _descend(jsonc.parse(text), place)[-1], ours)
    for depth in range(len(place), -1, -1):
        *parents, node = _descend(jsonc.parse(text), place[:depth])
        if text[node.start + 1 : node.end - 1].strip():
            break
        if (blank := blanks.get(_label(place[:depth]))) is not None:
            return text[: node.start] + blank + text[node.end :]
        if parents:
            text = jsonc.remove(text, parents[-1], node)
    return text


def _children(root: jsonc.Node, place: tuple[str, ...]) -> list[jsonc.Node]:
    chain = _descend(root, place)
    return chain[-1].children if len(chain) > len(place) else []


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
    """A table in a TOML file that also holds the person's own settings."""

    path: Path
    what: str
    table: tuple[str, ...]
    values: dict[str, Any]

    def apply(self, text: str | None, blanks: dict[str, str]) -> str:
        if text == "":
            blanks[_WHOLE_FILE] = text
        text = text or ""
        newline = "\r\n" if "\r\n" in text else "\n"
        if self._ours(text):
            for key, value in self.values.items():
                text = text if key in _APPROVALS else self._update(text, key, value, newline)
            return text
        self._check_room(text)
        table = newline.join([f"[{'.'.join(self.table)}]", *map(_assignment, self.values, self.values.values())])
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

    def _update(self, text: str, key: str, value: object, newline: str) -> str:
        """Rewrites one line of the table if it is out of date, and leaves the person's own lines alone."""
        header, *rest = [found for found in toml.statements(text) if found.table == self.table]
        found = next((found for found in rest if found.key == (key,)), None)
        if found is None:
            return text[: header.end] + _assignment(key, value) + newline + text[header.end :]
        line = text[found.start : found.end]
        saved = toml.strings(line)
        if _satisfies(saved, value if isinstance(value, list) else [value]):
            return text
        if key == "env_vars" and isinstance(value, list):
            value = list(dict.fromkeys([*saved, *value]))
        return text[: found.start] + _assignment(key, value) + line[len(line.rstrip("\r\n")) :] + text[found.end :]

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


def _assignment(key: str, value: object) -> str:
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"
