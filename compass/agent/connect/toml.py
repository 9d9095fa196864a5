"""Finds the statements of a TOML file. Python has no reader before 3.11, and that one gives no positions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from compass.agent.connect import Unreadable

_ESCAPE = r"""\\(?:[btnfre"\\]|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8})"""
_STRING = rf"""(?:"(?:[^"\\\n]|{_ESCAPE})*"|'[^'\n]*')"""
_LONG_STRING = rf'''"""(?:[^"\\]|{_ESCAPE}|\\\s|"(?!""))*"{{3,5}}|\'\'\'(?:[^']|'(?!''))*'{{3,5}}'''
_NUMBER = r"[+-]?(?:inf|nan|0[xob][0-9A-Fa-f_]+|[0-9][0-9_]*(?:\.[0-9_]+)?(?:[eE][+-]?[0-9_]+)?)"
_MOMENT = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[Tt ][0-9][0-9:.+Zz-]+)?|[0-9]{2}:[0-9:.]+"
_KEY_PART = rf"(?:[A-Za-z0-9_-]+|{_STRING})"
_KEY = rf"[ \t]*({_KEY_PART}(?:[ \t]*\.[ \t]*{_KEY_PART})*)[ \t]*"

_SCALAR = re.compile(f"{_LONG_STRING}|{_STRING}|true|false|{_MOMENT}|{_NUMBER}")
_HEADER = re.compile(rf"\[{_KEY}\]|\[\[{_KEY}\]\]")
_ASSIGNMENT = re.compile(rf"{_KEY}=[ \t]*")
_LINE_END = re.compile(r"[ \t]*(?:#[^\n]*)?(?:\r?\n|\Z)")
_GAP = re.compile(r"(?:[ \t\r\n]+|#[^\n]*)*")


class Statement(NamedTuple):
    table: tuple[str, ...]
    key: tuple[str, ...]  # Empty for the table's header.
    start: int
    end: int  # After the line's comment and line break.


def statements(text: str) -> Iterator[Statement]:
    if stray := re.search(r"\r(?!\n)", text):
        raise Unreadable.at(text, stray.start(), "it ends in a carriage return alone. Save it with LF line ends")
    table: tuple[str, ...] = ()
    defined: set[tuple[str, ...]] = set()
    position = _skip(text, 0)
    while position < len(text):
        key: tuple[str, ...] = ()
        if header := _HEADER.match(text, position):
            table, end = _parts(header[1] or header[2]), header.end()
            if header[2]:  # Each element of an array of tables starts afresh.
                defined = {path for path in defined if path[: len(table)] != table}
        else:
            assignment = _expect(_ASSIGNMENT, text, position, "expected `name = value` or a [table]")
            key, end = _parts(assignment[1]), _value_end(text, assignment.end())
        if table + key in defined:
            raise Unreadable.at(text, position, f"{'.'.join(table + key)} is defined twice")
        defined.add(table + key)
        end = _expect(_LINE_END, text, end, "expected the end of the line").end()
        yield Statement(table, key, text.rfind("\n", 0, position) + 1, end)
        position = _skip(text, end)


def strings(statement: str) -> list[str]:
    """The strings in a statement, with any escapes as they are written."""
    return [found[1:-1] for found in re.findall(rf"{_STRING}|#.*", statement) if not found.startswith("#")]


def _value_end(text: str, position: int) -> int:
    closer = {"[": "]", "{": "}"}.get(text[position : position + 1])
    if closer is None:
        return _expect(_SCALAR, text, position, "not a valid value (text needs quotes)").end()
    position = _skip(text, position + 1)
    while not text.startswith(closer, position):
        if closer == "}":
            position = _expect(_ASSIGNMENT, text, position, "expected `name = value` or }").end()
        position = _skip(text, _value_end(text, position))
        if text.startswith(",", position):
            position = _skip(text, position + 1)
        elif not text.startswith(closer, position):
            raise Unreadable.at(text, position, f"expected a comma or {closer}")
    return position + 1


def _parts(key: str) -> tuple[str, ...]:
    return tuple(part[1:-1] if part[0] in "\"'" else part for part in re.findall(_KEY_PART, key))


def _expect(pattern: re.Pattern[str], text: str, position: int, problem: str) -> re.Match[str]:
    found = pattern.match(text, position)
    if found is None:
        raise Unreadable.at(text, position, problem)
    return found


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position
