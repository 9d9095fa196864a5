"""JSON Schema with no `$ref` and no unions, which some model providers reject."""

from typing import Any

from pydantic import BaseModel

_KEPT = ("type", "description", "enum", "required", "minimum", "maximum", "maxLength", "minItems", "maxItems")


def flat_schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema()
    return _flatten(schema, schema.get("$defs", {}), described=False)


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
