"""The editors against the standard library's readers, on generated settings."""

import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compass.agent import harnesses
from compass.agent.connect import Unreadable, jsonc, toml

PROGRAM = Path("/home/ada lovelace/.compass-agent/bin/compass-agent")
GEMINI = harnesses.get("gemini").settings(PROGRAM)[0]
CODEX = harnesses.get("codex").settings(PROGRAM)[0]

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

    assert edited["mcpServers"].pop("compass")["command"] == str(PROGRAM)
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

    assert edited["mcp_servers"].pop("compass")["command"] == str(PROGRAM)
    assert edited == {"mcp_servers": {}} | expected


@pytest.mark.parametrize("text", BROKEN_TOML)
def test_what_tomllib_refuses_is_refused(text):
    assert not is_toml(text)
    with pytest.raises(Unreadable, match="line"):
        list(toml.statements(text))


@pytest.mark.parametrize("harness", ["gemini", "codex"])
def test_settings_copied_from_another_home_are_pointed_at_this_one(harness):
    there, here = (
        harnesses.get(harness).settings(path)[0] for path in (Path("/b/.compass-agent/bin/compass-agent"), PROGRAM)
    )

    assert here.apply(there.apply(None, {}), {}) == here.apply(None, {})
