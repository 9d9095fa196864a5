"""The vendors' own schemas, as a check on what passed between a client and a fake."""

import json
import os
import re
from functools import cache
from pathlib import Path

import graphql
import pytest
from jsonschema import Draft4Validator

from tests.fakes.github.server import ENTERPRISE_PREFIX


def contract(name):
    if not (folder := os.environ.get("COMPASS_CONTRACTS_DIR")):
        pytest.skip("COMPASS_CONTRACTS_DIR does not name the folder that holds the vendors' schemas")
    return (Path(folder) / name).read_text()


def graphql_violations(schema_name, exchange):
    """Replays the reply through the real schema, which must give the same data back."""
    schema, request = _schema(schema_name), exchange.request
    document, errors = _validated(schema_name, request.document)
    data = (exchange.reply.json or {}).get("data")
    if errors:
        return [error.message for error in errors]
    replayed = graphql.execute_sync(
        schema,
        document,
        data or {},
        variable_values=request.variables,
        field_resolver=lambda source, info, **_: source[info.path.key],
    )
    if data is None:
        return [error.message for error in replayed.errors or () if not error.path]
    messages = [f"{error.path}: {error.message}" for error in replayed.errors or ()]
    return messages or ([] if replayed.data == data else ["The reply holds more than was asked for."])


def rest_violations(exchange):
    request, reply = exchange.request, exchange.reply
    operation = _operation(request.method, request.path)
    if operation is None:
        return [f"GitHub has no {request}"]
    declared = {_resolved(parameter)["name"] for parameter in operation.get("parameters", ())}
    problems = [f"{request} takes no {name}" for name in request.query.keys() - declared]
    if request.body:
        problems += _misfits(request.json, operation["requestBody"])
    # The specification lists only some of the errors that a route can give, but they all have one shape.
    usual_error = {"$ref": "#/components/responses/not_found"} if reply.status >= 400 else None
    if not (response := operation["responses"].get(str(reply.status), usual_error)):
        return [*problems, f"{request} never answers {reply.status}"]
    return problems + _misfits(reply.json, _resolved(response))


def schema_violations(value, name):
    return _misfits(value, {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{name}"}}}})


@cache
def _schema(name):
    schema = graphql.build_schema(contract(name), assume_valid=True, no_location=True)
    if "CheckRun" in schema.type_map:
        # Typed Int, though real ids outgrew 32 bits long ago.
        schema.type_map["CheckRun"].fields["databaseId"].type = schema.type_map["BigInt"]
    return schema


@cache
def _validated(schema_name, text):
    document = graphql.parse(text)
    return document, graphql.validate(_schema(schema_name), document)


@cache
def _openapi():
    spec = json.loads(contract("github-rest.json"), object_hook=_with_null_as_json_schema)
    # It says that an installation's account is a user and an enterprise at once, where GitHub sends one or the other.
    account = spec["components"]["schemas"]["installation"]["properties"]["account"]["anyOf"][1]
    account["anyOf"] = account.pop("allOf")
    return spec


def _with_null_as_json_schema(node):
    if node.get("nullable") is not True:
        return node
    return {"anyOf": [{"type": "null"}, {key: value for key, value in node.items() if key != "nullable"}]}


def _operation(method, path):
    path = re.sub(r"^/repositories/\d+", "/repos/owner/name", path.removeprefix(ENTERPRISE_PREFIX))
    for template, methods in _openapi()["paths"].items():
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path) and method.lower() in methods:
            return methods[method.lower()]
    return None


def _resolved(node):
    if "$ref" not in node:
        return node
    *_, kind, name = node["$ref"].split("/")
    return _openapi()["components"][kind][name]


def _misfits(value, message):
    if "content" not in message:
        return [] if value is None else ["There should be no body."]
    schema = message["content"]["application/json"]["schema"] | {"components": _openapi()["components"]}
    return [f"{error.json_path}: {error.message[:200]}" for error in Draft4Validator(schema).iter_errors(value)]
