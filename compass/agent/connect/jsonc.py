"""Adds and removes entries in JSON with comments, and leaves every other character where it is."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

from compass.agent.connect import Unreadable

_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_GAP = re.compile(rf"(?:[ \t\r\n]+|{_COMMENT})*", re.DOTALL)
_CLOSERS = {"{": "}", "[": "]"}
_DECODER = json.JSONDecoder()


@dataclass
class Node:
    start: int
    end: int = 0
    value: Any = None
    children: list[Node] = field(default_factory=list)
    key: str | None = None
    entry_start: int = 0  # Of its key, if it has one.
    comma: int | None = None  # The one after it.

    def child(self, key: str) -> Node | None:
        """Of repeated keys the last one counts, as it does for the harnesses."""
        return next((child for child in reversed(self.children) if child.key == key), None)


def is_blank(text: str) -> bool:
    return _skip(text, 0) == len(text)


def parse(text: str) -> Node:
    root = _value(text, _skip(text, 0))
    if (rest := _skip(text, root.end)) < len(text):
        raise Unreadable.at(text, rest, "there is more after the closing bracket")
    return root


def append(text: str, container: Node, key: str | None, value: object) -> str:
    """Adds a last entry, laid out like its neighbours. `remove` is its exact inverse in a container that had any."""
    newline = "\r\n" if "\r\n" in text else "\n"
    first_indent = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    step = first_indent[1] if first_indent else "  "
    outer = _indent_at(text, container.start)
    label = "" if key is None else f"{json.dumps(key)}: "
    closer = container.end - 1
    spot = len(text[:closer].rstrip())
    last = container.children[-1] if container.children else None

    if last and "\n" not in text[container.start : closer]:
        entry = f" {label}{json.dumps(value)}"
    else:
        indent = _indent_at(text, last.entry_start) if last else outer + step
        entry = f"\n{label}{json.dumps(value, indent=step)}".replace("\n", newline + indent)

    if spot == container.start + 1:
        return text[:spot] + entry + newline + outer + text[closer:]
    if last is None:
        return text[:spot] + entry + text[spot:]
    if last.comma is not None:
        return f"{text[:spot]}{entry},{text[spot:]}"
    return f"{text[: last.end]},{text[last.end : spot]}{entry}{text[spot:]}"


def remove(text: str, container: Node, entry: Node) -> str:
    commas = [child.comma for child in container.children if child.start < entry.start and child.comma is not None]
    opener = commas[-1] if commas else container.start
    gap, rest = text[opener + 1 : entry.entry_start], text[entry.end :]
    if entry.comma is not None:
        rest = text[entry.end : entry.comma] + text[entry.comma + 1 :]
    comments = re.findall(_COMMENT, gap, re.DOTALL)
    # What followed the entry on its line must not slide into a comment that ends the line above.
    if not (comments and comments[-1].startswith("//")) or rest.lstrip(" \t").startswith(("\r", "\n")):
        gap = gap.rstrip()
    takes_the_comma_before = commas and entry.comma is None
    return text[: opener if takes_the_comma_before else opener + 1] + gap + rest


def _value(text: str, position: int) -> Node:
    if text[position : position + 1] in _CLOSERS:
        return _container(text, position)
    try:
        value, end = _DECODER.raw_decode(text, position)
    except json.JSONDecodeError as error:
        raise Unreadable.at(text, error.pos, f"not valid JSON ({error.msg.lower()})") from error
    return Node(position, end, value)


def _container(text: str, start: int) -> Node:
    node, closer = Node(start), _CLOSERS[text[start]]
    position = _skip(text, start + 1)
    while not text.startswith(closer, position):
        if node.children and node.children[-1].comma is None:
            raise Unreadable.at(text, position, f"expected a comma or {closer}")
        child = _member(text, position) if closer == "}" else _value(text, position)
        child.entry_start = position
        node.children.append(child)
        position = _skip(text, child.end)
        if text.startswith(",", position):
            child.comma = position
            position = _skip(text, position + 1)
    node.end = position + 1
    values = [child.value for child in node.children]
    node.value = {child.key: child.value for child in node.children} if closer == "}" else values
    return node


def _member(text: str, position: int) -> Node:
    if not text.startswith('"', position):
        raise Unreadable.at(text, position, "expected a name in double quotes or }")
    key = _value(text, position)
    colon = _skip(text, key.end)
    if not text.startswith(":", colon):
        raise Unreadable.at(text, colon, "expected a colon")
    member = _value(text, _skip(text, colon + 1))
    member.key = key.value
    return member


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]
