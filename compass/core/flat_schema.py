"""JSON Schema with no `$ref` and no unions, which some model providers reject."""

from typing import Any

from pydantic import BaseModel

_LIMITS = ("minimum", "maximum", "maxLength", "minItems", "maxItems")
_KEPT = ("type", "description", "enum", "required", *_LIMITS)


def flat_schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema()
    return _flatten(schema, schema.get("$defs", {}), described=False)


def without_limits(flat: dict[str, Any]) -> dict[str, Any]:
    """For a tool, whose descriptions give the limits in words because some providers drop these keywords."""
    bare = {key: value for key, value in flat.items() if key not in _LIMITS}
    if "items" in flat:
        bare["items"] = without_limits(flat["items"])
    if "properties" in flat:
        bare["properties"] = {name: without_limits(field) for name, field in flat["properties"].items()}
    return bare


def _flatten(node: dict[str, Any], definitions: dict[str, Any], *, described: bool = True) -> dict[str, Any]:
    if "anyOf" in node:
        (given,) = (option for option in node["anyOf"] if option.get("type") != "null")  # Null is the same as absent.
        flat = _flatten(given, definitions)
    elif "$ref" in node:
        flat = _flatten(definitions[node["$ref"].rpartition("/")[2]], definitions, described=False)
    else:
        flat = {}
    flat |= {key: node[key] for key in _KEPT if key in node and (described or key != "description")}
    if "items" in node:
        flat["items"] = _flatten(node["items"], definitions)
    if "properties" in node:
        flat["properties"] = {name: _flatten(field, definitions) for name, field in node["properties"].items()}
    return flat
