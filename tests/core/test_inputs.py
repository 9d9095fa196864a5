"""What holds for every input, over REST and MCP alike."""

import pytest

from compass.core.schemas import Input

RED_TITLE = "\x1b[1;31mFix\x1b[0m \x1b]8;;https://example.com\x07locks\x1b]8;;\x1b\\"


def every_input(base=Input):
    for schema in base.__subclasses__():
        yield schema
        yield from every_input(schema)


def refused_fields(schema, data):
    try:
        schema.model_validate(data)
    except ValueError as error:
        return {problem["loc"][0] for problem in error.errors() if problem["loc"]}
    return set()


@pytest.mark.parametrize("blank", ["", " \r\n"])
def test_no_optional_field_refuses_a_blank(api, agent, blank):
    api(agent).get("me")  # Loads every app's routes, and so its inputs.
    optional = [
        (schema, name)
        for schema in every_input()
        for name, field in schema.model_fields.items()
        if not field.is_required()
    ]

    assert len(optional) > 100
    assert [(schema, name) for schema, name in optional if name in refused_fields(schema, {name: blank})] == []


def test_a_model_that_fills_in_every_field_gets_what_it_would_without_them(api, tools, agent):
    client = tools(agent)
    task = {"key": "locks", "title": "Row locks", "state": "blocked", "note": "Half done", "refs": ["acme/api#1"]}
    client.call("compass_update_board", tasks=[task], halt={"kind": "blocked"})

    blank_task = {"key": "locks", "title": "", "state": "", "refs": "", "waiting": "", "note": ""}
    client.call("compass_update_board", tasks=[blank_task], halt="", clear_halt="", remove="")

    board = api(agent).get("boards/me")
    [kept] = board["tasks"]
    assert (kept["title"], kept["state"], len(kept["refs"]), board["halt"]["kind"]) == (
        "Row locks",
        "blocked",
        1,
        "blocked",
    )
    assert not kept["note"]
    assert "Row locks" in client.call("compass_boards", state="", waiting_on="", halt="", limit="", agents="")
    assert "mira" in client.call("compass_roster", scope="", limit="")


def test_a_blank_is_still_refused_where_a_value_is_needed(api, agent):
    for task, field in [({"key": "", "title": "T"}, "tasks[0].key"), ({"key": "new", "title": ""}, "tasks[0].title")]:
        assert api(agent).refused("PATCH", "boards/me", {"tasks": [task]})["field"] == field


def test_text_is_stored_without_terminal_codes(api, tools, agent):
    tools(agent).call("compass_update_board", tasks=[{"key": "locks", "title": RED_TITLE, "note": RED_TITLE}])
    tools(agent).call("compass_set_status", activity=RED_TITLE)

    [task] = api(agent).get("boards/me")["tasks"]
    message = api(agent).post("channels/mira/messages", {"text": RED_TITLE, "topic": RED_TITLE})
    texts = [task["title"], task["note"], api(agent).get("me")["activity"], message["text"], message["topic"]]
    assert texts == ["Fix locks"] * 5
