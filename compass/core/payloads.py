"""Reads JSON from a caller, refusing what could not be stored or would be read in two ways."""

import json
import re
from collections.abc import Sequence
from typing import Any

from compass.core.errors import InvalidArgument

MAX_DEPTH = 32

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|\([0-9A-Z])?")


def read_json(raw: bytes | str) -> Any:
    data = decode_json(raw)
    check(data)
    return data


def decode_json(raw: bytes | str) -> Any:
    """The caller must still `check` whatever it goes on to use."""
    try:
        return json.loads(raw, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise InvalidArgument(f"The JSON is nested more than {MAX_DEPTH} deep.") from None
    except ValueError as error:
        raise InvalidArgument(f"The body is not valid JSON: {error}.") from None


def check(value: object, location: tuple[str | int, ...] = ()) -> None:
    """Refuses deep nesting, and the characters that PostgreSQL or UTF-8 cannot hold."""
    if isinstance(value, str):
        if found := _UNSTORABLE.search(value):
            what = "a NUL character" if found[0] == "\0" else "half of a surrogate pair"
            field = path_of(location)
            raise InvalidArgument(f"{field or 'The body'} holds {what} (U+{ord(found[0]):04X}). Remove it.", field)
    elif isinstance(value, dict | list):
        if len(location) >= MAX_DEPTH:
            raise InvalidArgument(f"The JSON is nested more than {MAX_DEPTH} deep.", path_of(location))
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            check(step, location)
            check(inner, (*location, step))


def storable(text: str) -> str:
    """For text from a forge, which cannot be refused."""
    return _UNSTORABLE.sub("", text)


def without_terminal_codes(text: str) -> str:
    """Removes the escape sequences for colours, cursor moves and links, which come along with a command's output."""
    return _TERMINAL_CODE.sub("", text)


def path_of(location: Sequence[str | int]) -> str | None:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in location)
    return "".join(steps).removeprefix(".") or None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise InvalidArgument(f"The field {name[:80]!a} is given twice in one object. Keep one.")
        found[name] = value
    return found
