"""The editors against the standard library's readers, on generated settings."""

import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compass.agent import harnesses
from compass.agent.connect import Unreadable, jsonc, toml
from compass.agent.connect.entries import SERVER_COMMAND, SERVER_VARIABLES, Location

GEMINI = harnesses.get("gemini").settings(Location({}))[0]
CODEX = harnesses.get("codex").settings(Location({}))[0]

quick = settings(max_examples=60)

texts = st.text('ab/*"\\{}[],é\n', max_size=6)
values = st.recursive(
    st.none() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
groups = st.lists(values, max_size=2)
documents = st.fixed_dictionaries(
    {},
    optional={
        "hooks": st.fixed_dictionaries({}, optional={"AfterTool": groups, "Other": groups}),
        "mcpServers": st.dictionaries(texts, values, max_size=2),
        "other": values,
    },
)
gaps = st.sampled_from(["", "", " ", "\n", "\n\t", "\r\n  ", ' // a "note", }\n', "/* ] */"])


def spell(draw, value):
    """JSON with any spacing, comments and trailing commas."""
    if not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict):
        brackets, entries = "{}", [f"{json.dumps(key)}:{draw(gaps)}{spell(draw, value[key])}" for key in value]
    else:
        brackets, entries = "[]", [spell(draw, item) for item in value]
    trailing = draw(st.sampled_from(["", "", ","])) if entries else ""
    return (
        brackets[0]
        + ",".join(draw(gaps) + entry + draw(gaps) for entry in entries)
        + trailing
        + draw(gaps)
        + brackets[1]
    )


def round_trip(edit, text):
    blanks = {}
    edited = edit.apply(text, blanks)
    assert edit.apply(edited, blanks) == edited
    assert edit.undo(edited, blanks) == text
    return edited


@quick
@given(documents, st.data())
def test_json_with_comments_gains_the_entries_and_is_restored_exactly(document, data):
    text = data.draw(gaps) + spell(data.draw, document) + data.draw(gaps)
    assert jsonc.parse(text).value == document

    edited = jsonc.parse(round_trip(GEMINI, text)).value

    assert edited["mcpServers"].pop("compass")["command"] == "/bin/sh"
    assert edited["mcpServers"] == document.get("mcpServers", {})
    assert edited["hooks"]["AfterTool"][:-1] == document.get("hooks", {}).get("AfterTool", [])
    assert edited.get("other") == document.get("other")


@quick
@given(documents, st.sampled_from([None, 2, "\t"]))
def test_plain_json_stays_plain(document, indent):
    assert "compass" in json.loads(round_trip(GEMINI, json.dumps(document, indent=indent)))["mcpServers"]


@pytest.mark.parametrize("text", [None, "", "\n", "// Nothing yet."])
def test_a_missing_or_blank_json_file_is_restored(text):
    assert "hooks" in jsonc.parse(round_trip(GEMINI, text)).value


TOML_LINES = [
    "",
    "  # [mcp_servers.compass]",
    "a = 1_000 # note",
    "a.b = -1.5e3",
    "\"c d\" . e = 'C:\\dir'",
    'f = """\n[mcp_servers.compass]\n"x"\\\n"""',
    "g = '''\n# it's\n'''",
    'h = [\n  "]", # note\n  [true, {i = "}"}],\n]',
    "j = 1979-05-27 07:32:00Z",
    "[mcp_servers]",
    "[ mcp_servers.'docs' ] # note",
    "[[rules]]",
    '[projects."/home/a.b"]',
]
BROKEN_TOML = [
    "a",
    "a =",
    'a = "x',
    'a = "C:\\dir"',
    "a = [1 2]",
    "a = [1,",
    "[a",
    "a = 1 b = 2",
    "a = True",
    "[a]\n[a]",
]


def is_toml(text):
    try:
        return tomllib.loads(text) is not None
    except tomllib.TOMLDecodeError:
        return False


@quick
@given(
    st.lists(st.sampled_from(TOML_LINES), max_size=7).map("\n".join).filter(is_toml), st.sampled_from(["\n", "\r\n"])
)
def test_toml_gains_the_server_and_is_restored_exactly(text, newline):
    text = text.replace("\n", newline)

    edited, expected = tomllib.loads(round_trip(CODEX, text)), tomllib.loads(text)

    assert edited["mcp_servers"].pop("compass")["command"] == "/bin/sh"
    assert edited == {"mcp_servers": {}} | expected


@pytest.mark.parametrize("text", BROKEN_TOML)
def test_what_tomllib_refuses_is_refused(text):
    assert not is_toml(text)
    with pytest.raises(Unreadable, match="line"):
        list(toml.statements(text))


OLD = "'/home/ada lovelace/.compass-agent/bin/compass-agent'"


def test_an_earlier_versions_hooks_are_replaced_at_every_event_and_the_persons_own_stay():
    own = {"command": f"{OLD} call compass_set_status"}
    old_hook, other_harness = {"command": f"{OLD} hook gemini"}, {"hooks": [{"command": f"{OLD} hook claude"}]}
    hooks = {"AfterTool": [{"hooks": [old_hook, own]}, other_harness], "NoLongerUsed": [{"hooks": [old_hook]}]}
    fresh = json.loads(GEMINI.apply(None, {}))["hooks"]

    edited = GEMINI.apply(json.dumps({"hooks": hooks}), {})

    kept = [{"hooks": [own]}, other_harness]
    assert json.loads(edited)["hooks"] == fresh | {"AfterTool": kept + fresh["AfterTool"]}
    assert json.loads(GEMINI.undo(edited, {})) == {"hooks": {"AfterTool": kept}}


def test_an_outdated_matcher_is_corrected_and_a_longer_timeout_is_kept():
    fresh = GEMINI.apply(None, {})
    patient = fresh.replace("3000", "9000")

    assert json.loads(GEMINI.apply(fresh.replace("invoke_agent", "delegate"), {})) == json.loads(fresh)
    assert GEMINI.apply(patient, {}) == patient


def test_an_earlier_versions_server_is_updated_and_keeps_what_the_person_tuned():
    old = {"command": OLD.strip("'"), "args": ["mcp"], "env": {"MINE": "1"}, "trust": False}
    old_table = (
        f"[mcp_servers.compass]\ncommand = {OLD}\nargs = ['mcp']\nenv_vars = [\n'MINE', # 'a note'\n]\nlimit = 9"
    )

    in_json = json.loads(GEMINI.apply(json.dumps({"mcpServers": {"compass": old}}), {}))["mcpServers"]["compass"]
    in_toml = tomllib.loads(CODEX.apply(old_table, {}))["mcp_servers"]["compass"]

    fresh = json.loads(GEMINI.apply(None, {}))["mcpServers"]["compass"]
    assert in_json == fresh | {"env": {"MINE": "1", **fresh["env"]}, "trust": False}
    assert in_toml == SERVER_COMMAND | {"env_vars": ["MINE", *SERVER_VARIABLES], "limit": 9}


def test_a_permission_that_the_person_had_given_already_outlasts_disconnect():
    round_trip(harnesses.get("claude").settings(Location({}))[1], '{"permissions": {"allow": ["mcp__compass__*"]}}')
