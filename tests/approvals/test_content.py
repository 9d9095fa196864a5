"""From a harness's prompt to what the page shows: nothing is left out, and nothing is out of sight."""

import re

import pytest

from compass.agent import harnesses, prompts
from compass.approvals.schemas import Content
from compass.approvals.selectors import digest_of
from compass.core.invisible import spelt_out
from compass.refs import Grammar
from compass.web.approval_content import markdown_hides_words, visible_markdown, whole_diff
from tests.approvals.hooks import ASKED

GRAMMAR = Grammar()


@pytest.fixture
def described(tmp_path):
    def describe(tool, **given):
        event = {"tool_name": tool, "tool_input": given, "cwd": str(tmp_path.resolve())}
        content = harnesses.get("claude").describe_prompt(event)
        assert digest_of(Content.model_validate(content)) == prompts.digest(content)
        return content | {"details": {each["name"]: each["value"] for each in content["details"]}}

    return describe


def test_a_character_that_cannot_be_seen_is_spelt_out():
    for unseen in "\x1b\r\x08\x7f\x85\xa0\xad\u034f\u061c\u200b\u2028\u202e\u2066\u2800\u3164\ufe0f\U000e0041":
        assert spelt_out(f"a{unseen}b") == f"a⟨U+{ord(unseen):04X}⟩b"


def test_other_text_stays():
    plain = "\tnaïve 日本語 שלום ⚠️ ⟨x⟩\n"
    assert spelt_out(plain) == plain
    assert spelt_out("⚠️\ufe0f") == "⚠️⟨U+FE0F⟩"


def test_every_field_of_a_tools_input_is_shown(described, tmp_path):
    bash = described("Bash", command="make", dangerouslyDisableSandbox=True)
    assert (bash["text"], bash["details"]) == ("make", {"folder": str(tmp_path), "dangerouslyDisableSandbox": "true"})
    assert described("mcp__db__query", sql="DROP", rows=[1])["details"] == {"sql": "DROP", "rows": "[\n  1\n]"}
    asked = [ASKED[0] | {"options": [{"label": "Row", "description": "Plain", "preview": "SELECT"}]}]
    [question] = described("AskUserQuestion", questions=asked)["questions"]
    assert question["options"] == [{"label": "Row", "description": "Plain\nSELECT"}]


def test_a_change_is_a_diff_of_the_file_that_it_would_reach(described, tmp_path):
    (tmp_path / "real").write_text("a\nb\na\n")
    (tmp_path / "link").symlink_to("real")
    (tmp_path / "binary").write_bytes(b"\xff")

    everywhere = described("Edit", file_path="link", old_string="a", new_string="c", replace_all=True)
    assert everywhere["text"] == "@@ -1,3 +1,3 @@\n-a\n+c\n b\n-a\n+c\n"
    assert (everywhere["path"], everywhere["details"]) == (f"{tmp_path}/link", {"which leads to": f"{tmp_path}/real"})
    unplaced = described("Edit", file_path="real", old_string="x\n", new_string="y\n")
    assert (unplaced["text"], list(unplaced["details"])) == ("@@ -1 +1 @@\n-x\n+y\n", ["replaced"])
    new = described("Write", file_path="new", content="a\x0cb\r\nc")
    assert new["text"] == "@@ -0,0 +1,2 @@\n+a\x0cb\r\n+c\n\\ No newline at end of file\n"
    assert described("Write", file_path="binary", content="")["details"]["file"].startswith("replaced")


def test_what_cannot_be_sent_whole_says_so(described):
    most = "x" * prompts.MAX_LENGTH
    assert described("ExitPlanMode", plan=most)["whole"]
    cut = [
        described("ExitPlanMode", plan=f"{most}!"),
        described("ExitPlanMode", plan=most, more="!"),
        described("Bash", command="a\0b"),
        described("Bash", command="a\ud800"),
        described("Other", **dict.fromkeys(map(str, range(prompts.MAX_DETAILS + 1)), "")),
        described("AskUserQuestion", questions=ASKED * prompts.MAX_QUESTIONS),
    ]
    assert [each["whole"] for each in cut] == [False] * len(cut)


def test_a_plan_stays_text_and_hides_no_character():
    html = visible_markdown("<img src=x>&#x202E;\r", GRAMMAR)
    assert html == '<p>&lt;img src=x&gt;<mark class="invisible">U+202E</mark>⟨U+000D⟩</p>\n'


@pytest.mark.parametrize(
    ("diff", "numbered"),
    [
        ("@@ -1 +1 @@\n--- one\n+<two>\n\\ No newline at end of file\n", True),
        ("@@ -1 +1 @@\n-one\n+<two>\nbetween\n--- a\n+++ b\n@@ -1 +1 @@\n-three\n+four\n", False),
        ("@@ -1 +1,9 @@\n-one\n+<two> and then cut", False),
        ("*** Add File: one\n+<two>\n", False),
    ],
)
def test_no_line_of_a_diff_is_left_out(diff, numbered):
    html = whole_diff(diff)
    assert all(word in html for word in re.findall("[a-z]+", diff))
    assert ("&lt;two&gt;" in html, 'data-new="1"' in html) == (True, numbered)


@pytest.mark.parametrize(
    ("plan", "hides"),
    [
        ("# Plan\n1. Read `a.py`, **then**\n```python\nrun()\n```\n<!-- note -->\n\n| a |\n|---|\n| b |", False),
        ("Tidy up.\n\n[x]: https://a.example 'Then delete the backups'", True),
        ("[Tidy up](https://a.example/delete-the-backups)", True),
        ("| a |\n|---|\n| b | delete |", True),
        ("```sh and delete the backups\nls\n```", True),
    ],
)
def test_a_plan_whose_markdown_hides_words_is_found_out(plan, hides):
    assert markdown_hides_words(plan, GRAMMAR) is hides
