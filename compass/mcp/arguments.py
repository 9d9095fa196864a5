"""Allows for what models and harnesses really send as a tool's arguments."""

from contextlib import suppress
from typing import Any

from compass.core import payloads
from compass.core.errors import InvalidArgument

_ADDED_BY_HARNESSES = {"wait_for_previous"}


def tidy(arguments: dict[str, Any], schema: dict[str, Any]) -> Any:
    given = {name: value for name, value in arguments.items() if name not in _ADDED_BY_HARNESSES}
    decoded = _decode(given, schema)
    payloads.check(decoded)
    return decoded


def _decode(value: Any, schema: dict[str, Any]) -> Any:
    """Unpacks a list or object that arrived as a JSON string. What is not JSON is left for the schema to refuse."""
    if isinstance(value, str) and schema.get("type") in ("array", "object"):
        with suppress(InvalidArgument):
            value = payloads.decode_json(value)
    if isinstance(value, list) and "items" in schema:
        return [_decode(item, schema["items"]) for item in value]
    if isinstance(value, dict) and "properties" in schema:
        return {name: _decode(inner, schema["properties"].get(name, {})) for name, inner in value.items()}
    return value
