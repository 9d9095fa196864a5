"""What the release offered and the working tree does not. Each function yields one line for each break.

Additions are no break, unless a caller now has to supply them.
"""

import inspect
import re

_UPPER_LIMITS = ("maxLength", "maxItems", "maximum", "exclusiveMaximum")
_LOWER_LIMITS = ("minLength", "minItems", "minimum", "exclusiveMinimum")


def names(old, new):
    return (f"{name} is gone" for name in old if name not in new)


def _shared(old, new):
    return ((name, old[name], new[name]) for name in old if name in new)


def _within(where, lines):
    return (f"{where}: {line}" for line in lines)


def values(old, new, where=""):
    """Decoded JSON. An object may gain fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        prefix = f"{where}." if where else ""
        yield from (prefix + line for line in names(old, new))
        for name, before, after in _shared(old, new):
            yield from values(before, after, prefix + name)
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{where} had {len(old)} entries and has {len(new)}"
            return
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from values(before, after, f"{where}[{index}]")
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield f"{where} was {old!r:.200} and is {new!r:.200}"


def shapes(old, new):
    """Decoded JSON from two runs, whose ids and times differ."""

    def types(value):
        if isinstance(value, dict):
            return {name: types(each) for name, each in value.items()}
        return [types(each) for each in value] if isinstance(value, list) else type(value).__name__

    return values(types(old), types(new))


def texts(old, new):
    """Tool results by name. Each must hold the words that it held, in their order."""
    yield from names(old, new)
    for name, before, after in _shared(old, new):
        remaining = iter(re.findall(r"\w+", after))
        for line in before.splitlines():
            if not all(word in remaining for word in re.findall(r"\w+", line)):
                yield f"{name} no longer says {line!r:.200}. It says {after!r:.1000}"
                break


def signatures(old, new):
    """By name, each a list of [parameter, kind, required], or None for what is not called."""
    yield from names(old, new)
    for name, before, after in _shared(old, new):
        if before is not None:
            yield from _within(name, ["cannot be called"] if after is None else _calls(before, after))


def _calls(old, new):
    kinds = inspect.Parameter
    signature = inspect.Signature(
        kinds(name, getattr(kinds, kind), default=kinds.empty if required else None) for name, kind, required in new
    )
    named = [each for each in old if not each[1].startswith("VAR_")]
    try:
        for given in (named, [each for each in named if each[2]]):
            for by_position in (("POSITIONAL_ONLY",), ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")):
                positional = [name for name, kind, _ in given if kind in by_position]
                bound = signature.bind(
                    *positional, **{name: name for name, kind, _ in given if kind not in by_position}
                )
                for name, kind, _ in given:
                    if kind != "POSITIONAL_ONLY" and bound.arguments.get(name, name) not in (name, (name,)):
                        raise TypeError(f"{name!r} has moved")
    except TypeError as error:
        yield str(error)


def commands(old, new):
    yield from names(old, new)
    for command, before, after in _shared(old, new):
        yield from _within(command, names(before, after))
        for flag, now in after.items():
            was = before.get(flag)
            if now["required"] and not (was and was["required"]):
                yield f"{command}: {flag} is now required"
            if was and now["values"] not in _AS_MANY_VALUES.get(was["values"], [was["values"]]):
                yield f"{command}: {flag} takes another number of values"
            if was and now["choices"]:
                yield from _within(f"{command}: {flag}", names(was["choices"] or ["free text"], now["choices"]))


_AS_MANY_VALUES = {None: [None, "?", "+", "*"], 0: [0, "?", "*"], "?": ["?", "*"], "+": ["+", "*"]}


def metrics(old, new):
    """By name, each a list of label sets."""
    yield from names(old, new)
    for name, before, after in _shared(old, new):
        for labels in before:
            if not any(labels.items() <= each.items() for each in after):
                yield f"{name} has no series {labels}"


def tools(old, new):
    """Two results of `tools/list`."""
    old, new = ({tool["name"]: tool for tool in listed} for listed in (old, new))
    yield from names(old, new)
    for name, before, after in _shared(old, new):
        yield from schemas(before["inputSchema"], after["inputSchema"], name, sent=True)
        yield from values(before.get("annotations", {}), after.get("annotations", {}), f"{name} annotations")


def openapi(old, new):
    old, new = _operations(old), _operations(new)
    yield from names(old, new)
    for name, before, after in _shared(old, new):
        yield from values(before["id"], after["id"], f"{name} operationId")
        yield from schemas(before["parameters"], after["parameters"], f"{name} parameters", sent=True)
        if before["body"] or after["needs_body"]:
            yield from schemas(before["body"] or {"type": "object"}, after["body"], f"{name} body", sent=True)
        if after["needs_body"] and not before["needs_body"]:
            yield f"{name} now requires a body"
        for status, reply in before["replies"].items():
            # `default` stands for the errors, which a schema may also list by status.
            successors = [each for each in after["replies"] if each == status or (status == "default" and each >= "4")]
            if not successors:
                yield f"{name} no longer replies {status}"
            for successor in successors:
                yield from schemas(reply, after["replies"][successor], f"{name} {successor}", sent=False)


def _operations(document):
    def inline(node, trail=()):
        if isinstance(node, list):
            return [inline(each, trail) for each in node]
        if not isinstance(node, dict):
            return node
        if not isinstance(pointer := node.get("$ref"), str):
            return {key: inline(value, trail) for key, value in node.items()}
        _, _, section, name = pointer.split("/")
        return {} if pointer in trail else inline(document["components"][section][name], (*trail, pointer))

    def json_in(message):
        return message.get("content", {}).get("application/json", {}).get("schema", {})

    found = {}
    for path, operations in inline(document["paths"]).items():
        for method, operation in operations.items():
            parameters, body = operation.get("parameters", []), operation.get("requestBody", {})
            found[f"{method.upper()} {path}"] = {
                "id": operation.get("operationId"),
                "parameters": {
                    "properties": {f"{each['in']}:{each['name']}": each["schema"] for each in parameters},
                    "required": [f"{each['in']}:{each['name']}" for each in parameters if each.get("required")],
                },
                "body": json_in(body),
                "needs_body": body.get("required", False),
                "replies": {status: json_in(reply) for status, reply in operation["responses"].items()},
            }
    return found


def schemas(old, new, where, *, sent):
    """JSON schemas without references. What is `sent` may only get looser, and what is received keeps its types."""
    before, after = _by_type(old), _by_type(new)
    narrow, wide = (before, after) if sent else (after, before)
    covered = {*wide, *(["integer"] if "number" in wide else [])}
    if "any" not in wide and not covered >= narrow.keys():
        yield f"{where} was {' or '.join(before)} and is {' or '.join(after)}"
        return
    for _, was, now in _shared(before, after):
        if "enum" in now and (sent or "enum" in was):
            yield from _within(where, names(was.get("enum", ["free text"]), now["enum"]))
        if sent:
            yield from _within(where, _tighter_limits(was, now))
        fields, fields_now = was.get("properties", {}), now.get("properties", {})
        yield from (f"{where}.{line}" for line in names(fields, fields_now))
        required, required_now = set(was.get("required", ())), set(now.get("required", ()))
        if sent:
            yield from (f"{where}.{field} is now required" for field in sorted(required_now - required))
        else:
            optional = (required - required_now) & fields_now.keys()
            yield from (f"{where}.{field} may now be missing" for field in sorted(optional))
        for field, one, other in _shared(fields, fields_now):
            yield from schemas(one, other, f"{where}.{field}", sent=sent)
        for part in ("items", "additionalProperties"):
            if isinstance(was.get(part), dict) and isinstance(now.get(part, {}), dict):
                yield from schemas(was[part], now.get(part, {}), f"{where}[]", sent=sent)


def _by_type(schema):
    if branches := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        found = {}
        for kind, branch in (pair for each in branches for pair in _by_type(each).items()):
            found.setdefault(kind, branch)
        return found
    if "const" in schema:
        schema = {**schema, "enum": [schema["const"]]}
    kinds = schema.get("type", "any")
    return dict.fromkeys([kinds] if isinstance(kinds, str) else kinds, schema)


def _tighter_limits(old, new):
    for limits, loosest in ((_UPPER_LIMITS, max), (_LOWER_LIMITS, min)):
        for limit in limits:
            if limit in new and (limit not in old or loosest(old[limit], new[limit]) != new[limit]):
                yield f"{limit} was {old.get(limit)} and is {new[limit]}"
