import json

import pytest

from tests.factories import write_board


def task(**fields):
    return {"tasks": [{"key": "a", "note": "changed"}, {"key": "b", "title": "B", **fields}]}


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


BAD_PATCHES = [
    (task(key=""), "tasks[1].key", "cannot be empty"),
    (task(key="k" * 65), "tasks[1].key", "the limit is 64"),
    (task(key="a"), "tasks[1].key", "repeats"),
    (task(key=7), "tasks[1].key", "string"),
    (task(title=None), "tasks[1].title", "new key"),
    (task(title="  "), "tasks[1].title", "cannot be empty"),
    (task(title="t" * 121), "tasks[1].title", "121 characters; the limit is 120"),
    (task(note="n" * 501), "tasks[1].note", "the limit is 500"),
    (task(note="a\0b"), "tasks[1].note", "NUL"),
    (task(note="a\ud800b"), "tasks[1].note", "surrogate"),
    (task(titel="x"), "tasks[1].titel", "nearest is 'title'"),
    (task(gate="merged"), "tasks[1].gate", "not a field"),
    (task(state="finished"), "tasks[1].state", "'parked' or 'done'"),
    (task(primary_ref="#12"), "tasks[1].primary_ref", "owner/repo#12"),
    (task(refs=["ENG-1", "nonsense"]), "tasks[1].refs[1]", "not a ref"),
    (task(refs="ENG-1"), "tasks[1].refs", "list"),
    (task(refs=["ENG-1"] * 11), "tasks[1].refs", "the limit is 10"),
    (task(waiting=[{"on": "agent"}] * 6), "tasks[1].waiting", "the limit is 5"),
    (task(waiting=[{}]), "tasks[1].waiting[0].on", "required"),
    (task(waiting=[{"on": "agent", "what": "w" * 201}]), "tasks[1].waiting[0].what", "the limit is 200"),
    (task(waiting=[{"on": "agent", "agent": "a b"}]), "tasks[1].waiting[0].agent", "letters"),
    (task(waiting=[{"on": "agent", "blocks": ["ENG-1"] * 11}]), "tasks[1].waiting[0].blocks", "the limit is 10"),
    (task(waiting=[{"on": "agent", "blocks": ["x"]}]), "tasks[1].waiting[0].blocks[0]", "not a ref"),
    ({"tasks": ["a"]}, "tasks[0]", "JSON object"),
    ({"tasks": [{"key": "a"}] * 101}, "tasks", "the limit is 100"),
    ({"focus": "nowhere"}, "focus", 'The keys are: "a"'),
    ({"halt": {"kind": "done", "reason": "r" * 201}}, "halt.reason", "the limit is 200"),
    ({"halt": {"kind": "done", "ref": "?"}}, "halt.ref", "not a ref"),
    ({"halt": {"kind": "done"}, "clear_halt": True}, "clear_halt", "one of the two"),
    ({"remove": nested(32)}, "remove" + "[0]" * 31, "32 deep"),
    ({"bad\0name": 1}, None, "NUL"),
]
BAD_RUNTIME_PATCHES = [
    (task(subagents=[{"id": "s", "description": "d" * 201}]), "tasks[1].subagents[0].description", "limit is 200"),
    (task(subagents=[{"id": "s", "started_at": "0001-01-01T00:00+12:00"}]), "tasks[1].subagents[0].started_at", "1970"),
    ({"automatic": True, "focus": "a"}, "focus", "only subagents"),
    ({"automatic": True, **task()}, "tasks[0].note", "only subagents"),
    ({"turn": 2**31}, "turn", "less than"),
    ([], None, "JSON object"),
]


@pytest.fixture(autouse=True)
def nothing_is_written(api, agent):
    write_board(agent, tasks=[{"key": "a", "title": "A"}])
    yield
    board = api(agent).get("boards/me")
    assert (board["version"], [task["note"] for task in board["tasks"]]) == (1, [""])


def test_a_bad_patch_names_its_field(api, agent):
    for body, field, advice in BAD_PATCHES + BAD_RUNTIME_PATCHES:
        error = api(agent).refused("PATCH", "boards/me", body)
        assert (error["code"], error["field"]) == ("invalid_argument", field), error
        assert advice in error["detail"]


def test_the_tool_refuses_in_the_same_words(api, tools, agent):
    for body, _, _ in BAD_PATCHES:
        detail = api(agent).refused("PATCH", "boards/me", body)["detail"].partition("; all are")[0]
        assert tools(agent).refused("compass_update_board", **body).startswith(f"invalid_argument: {detail[:40]}")


@pytest.mark.parametrize(
    "content",
    [b"{", b"\xff\xfe\xfd", b"[" * 500_000, b'{"turn": ' + b"9" * 5000 + b"}", b'{"focus": "a", "focus": ""}'],
    ids=["cut short", "not text", "very deep", "huge number", "repeated field"],
)
def test_a_body_that_is_not_plain_json_is_refused(api, agent, content):
    assert api(agent).refused("PATCH", "boards/me", content=content)["code"] == "invalid_argument"


def test_a_body_over_one_mebibyte_is_refused_however_it_is_sent(api, tools, agent):
    async def chunks():
        for _ in range(17):
            yield b" " * 2**16

    for content in (b" " * (2**20 + 1), chunks()):
        response = api(agent).send("PATCH", "boards/me", content=content)
        assert (response.status_code, response.json()["code"]) == (413, "too_large")
    assert tools(agent).request("POST", "/mcp", content=chunks()).json()["code"] == "too_large"


def test_a_bad_query_names_its_field(api, agent):
    for path, field in {
        "boards?query=" + "q" * 201: "query",
        "boards?query=a%00b": "query",
        "boards?state=nope": "state",
        "boards?state=done&state=active": "state",
        "boards?limit=0": "limit",
        "boards?limit=many": "limit",
        "boards?ref=%2312": "ref",
        "boards?cursor=%C3%A9": "cursor",
        "boards?cursor=WzFd": "cursor",
        "boards?agents=mira": "agents",
        "boards/a%00b": "handle",
        "boards/me?verbose=1": "verbose",
        "roster?limit=5001": "limit",
        "roster?scope=world": "scope",
        "roster?cursor=Ilx1MDAwMCI": "cursor",
        "roster?" + "limit=1&" * 1001: None,
    }.items():
        error = api(agent).refused("GET", path)
        assert (error["code"], error["field"]) == ("invalid_argument", field), path
