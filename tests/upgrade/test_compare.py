import copy

import pytest

from tests.upgrade import compare
from tests.upgrade.describe import parameters


@pytest.mark.parametrize(
    ("new", "breaks"),
    [
        ({"tasks": [{"key": "a", "cost": 1}], "stale": False, "more": 1}, []),
        ({"tasks": [{}], "stale": False}, ["tasks[0].key is gone"]),
        ({"tasks": [{"key": "b"}], "stale": False}, ["tasks[0].key was 'a' and is 'b'"]),
        ({"tasks": [], "stale": 0}, ["tasks had 1 entries and has 0", "stale was False and is 0"]),
    ],
)
def test_a_reply_may_only_gain_fields(new, breaks):
    assert list(compare.values({"tasks": [{"key": "a"}], "stale": False}, new)) == breaks


@pytest.mark.parametrize(
    ("new", "broken"),
    [("@mira, working for $2\nnew line\nlint", False), ("@mira\nlint", True), ("lint\n@mira working", True)],
)
def test_a_tool_result_may_only_gain_words(new, broken):
    assert bool(list(compare.texts({"tool": "@mira working\nlint"}, {"tool": new}))) == broken


@pytest.mark.parametrize(
    ("new", "broken"),
    [
        (lambda a, b=1, more=2, *, c=3: 0, False),
        (lambda *arguments, **named: 0, False),
        (lambda renamed, b=1, *, c=3: 0, True),
        (lambda b=1, a=2, *, c=3: 0, True),
        (lambda a, b, *, c=3: 0, True),
        (lambda a, *, b=1, c=3: 0, True),
        (lambda a, b=1: 0, True),
        (lambda a, b=1, *, c=3, more: 0, True),
        ("not a function", True),
    ],
)
def test_every_call_of_a_released_function_still_fits(new, broken):
    old = parameters(lambda a, b=1, *, c=3: 0)
    assert bool(list(compare.signatures({"f": old}, {"f": parameters(new)}))) == broken


def test_replies_of_two_runs_are_compared_by_type():
    assert list(compare.shapes({"ids": [1], "at": "9:00"}, {"ids": [2], "at": 9})) == ["at was 'str' and is 'int'"]


def test_a_command_keeps_its_flags_and_choices_and_requires_no_more():
    flag = {"required": False, "values": None, "choices": ["web", "worker"]}
    old = {"serve": {"--only": flag, "--port": flag}, "doctor": {}}
    new = {"serve": {"--only": flag | {"choices": ["web"], "values": 0}, "--key": flag | {"required": True}}}
    assert list(compare.commands(old, new)) == [
        "doctor is gone",
        "serve: --port is gone",
        "serve: --only takes another number of values",
        "serve: --only: worker is gone",
        "serve: --key is now required",
    ]


def test_a_metric_may_gain_labels_but_not_lose_a_series():
    old = {"up": [{"server": "redis"}], "queued": [{}], "seen": [{}]}
    new = {"up": [{"store": "redis"}], "queued": [{"queue": "forge"}]}
    assert list(compare.metrics(old, new)) == ["seen is gone", "up has no series {'server': 'redis'}"]


def test_a_tool_keeps_its_arguments_and_annotations():
    old = {"name": "t", "inputSchema": {"properties": {"a": {}}}, "annotations": {"readOnlyHint": True}}
    new = {"name": "t", "inputSchema": {}, "annotations": {}}
    assert list(compare.tools([old], [new])) == ["t.a is gone", "t annotations.readOnlyHint is gone"]


def json_of(name):
    return {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{name}"}}}}


def thing():
    state = {"anyOf": [{"type": "string", "enum": ["open", "done"]}, {"type": "null"}]}
    fields = {"name": {"type": "string", "maxLength": 9}, "states": {"type": "array", "items": state}}
    return {"type": "object", "properties": fields, "required": ["name"]}


OPERATION = {
    "operationId": "create",
    "parameters": [{"in": "query", "name": "limit", "schema": {"type": "integer"}}],
    "requestBody": json_of("New"),
    "responses": {"201": json_of("Out"), "default": json_of("Error")},
}
DOCUMENT = {
    "paths": {"/a": {"post": OPERATION}},
    "components": {"schemas": {"New": thing(), "Out": thing(), "Error": thing()}},
}
POST, NEW, OUT = "paths /a post", "components schemas New", "components schemas Out"


@pytest.mark.parametrize(
    ("path", "value", "breaks"),
    [
        (f"{POST} responses", {"201": json_of("Out"), "404": json_of("Error")}, []),
        (f"{NEW} properties more", {"type": "string"}, []),
        (f"{NEW} properties name", {"type": ["string", "null"], "maxLength": 10}, []),
        (f"{NEW} required", [], []),
        ("paths /a", {}, ["is gone"]),
        (f"{POST} operationId", "make", ["operationId was 'create' and is 'make'"]),
        (f"{POST} parameters", [], ["parameters.query:limit is gone"]),
        (f"{POST} requestBody required", True, ["now requires a body"]),
        (f"{POST} responses", {"200": json_of("Out")}, ["no longer replies 201", "no longer replies default"]),
        (f"{NEW} required", ["name", "states"], ["body.states is now required"]),
        (f"{NEW} properties name maxLength", 8, ["body.name: maxLength was 9 and is 8"]),
        (f"{NEW} properties name type", "integer", ["body.name was string and is integer"]),
        (f"{OUT} properties", {"name": {"type": "string"}}, ["201.states is gone"]),
        (f"{OUT} properties name type", ["string", "null"], ["201.name was string and is string or null"]),
        (f"{OUT} properties states items", {"type": "string", "enum": ["open"]}, ["201.states[]: done is gone"]),
        (f"{OUT} required", [], ["201.name may now be missing"]),
    ],
)
def test_an_operation_may_only_accept_more_and_reply_with_more(path, value, breaks):
    changed = node = copy.deepcopy(DOCUMENT)
    *parents, last = path.split()
    for key in parents:
        node = node[key]
    node[last] = value
    assert list(compare.openapi(DOCUMENT, changed)) == [f"POST /a {each}" for each in breaks]
