"""Reading diffs, and showing them as text."""

import html
import random
import re
import subprocess

import pytest

from compass.core import diffs
from compass.web.diff_rows import highlighted_rows, plain_rows
from compass.web.visible import visible


def texts(rows):
    return [html.unescape(re.sub("<[^>]*>", "", row)) for row in re.findall("<div class=[^>]*data-old.*?</div>", rows)]


def test_what_git_prints_is_read_whatever_the_files_are_called(tmp_path):
    def git(*arguments):
        command = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", *arguments]
        env = {"HOME": str(tmp_path), "PATH": "/usr/local/bin:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(command, cwd=tmp_path, env=env, check=True, capture_output=True).stdout.decode()

    def write(files):
        for path, content in files.items():
            (tmp_path / path).parent.mkdir(exist_ok=True)
            (tmp_path / path).write_bytes(content)
        git("add", "--all")

    git("init")
    write({"gone": b"-- x\n", "old name": b"same\n" * 9, "run": b"#\n", "a b/c": b"1\n2\n"})
    git("commit", "-m", "First")
    (tmp_path / "gone").unlink(), (tmp_path / "old name").rename(tmp_path / "né"), (tmp_path / "run").chmod(0o755)
    write({"a b/c": b"1\ndiff --git a/x b/x\r\n\x0c\n++ y", 'q"\n\u202e': b"", "image": b"\0\1"})
    files = diffs.parse(git("diff", "--cached"), most_lines=100)

    assert [(each.path, each.previous_path, each.status, each.note) for each in files] == [
        ("a b/c", None, "modified", ""),
        ("gone", None, "removed", ""),
        ("image", None, "added", "A binary file."),
        ("né", "old name", "renamed", ""),
        ('q"\n\u202e', None, "added", ""),
        ("run", None, "modified", "The mode changed from 100644 to 100755."),
    ]
    assert (files[0].additions, files[0].deletions, files[1].deletions) == (3, 1, 1)
    assert files[0].hunks[0].lines == (
        ("context", 1, 1, "1"),
        ("removed", 2, None, "2"),
        ("added", None, 2, "diff --git a/x b/x\r"),
        ("added", None, 3, "\x0c"),
        ("added", None, 4, "++ y"),
        ("note", None, None, " No newline at end of file"),
    )
    over, within = diffs.parse(git("diff", "--cached"), most_lines=4)[:2]
    assert (over.hunks, over.additions, over.note, within.length) == ((), 3, diffs.TOO_LARGE, 1)


@pytest.mark.parametrize("seconds", [0, 1])
def test_two_versions_give_a_diff_that_leads_from_one_to_the_other_even_out_of_time(monkeypatch, seconds):
    monkeypatch.setattr(diffs, "MATCHING_SECONDS", seconds)
    chance = random.Random(1)
    for _ in range(200):
        old, new = ([chance.choice("ab\x0c") for _ in range(chance.randrange(12))] for _ in "12")
        file = diffs.between("f", *("".join(f"{line}\n" for line in each) for each in (old, new)))
        lines = [line for hunk in file.hunks for line in hunk.lines]
        patched = [text for n, text in enumerate(old, 1) if ("removed", n, None, text) not in lines]
        for line in lines:
            if line.kind == "added":
                patched.insert(line.new - 1, line.text)
        assert patched == new


@pytest.mark.parametrize("character", "\u202e\u2066\u200b\u00ad\u00a0\u3164\ufe0f\U000e0041\x1b\r\u2028")
def test_a_character_that_hides_or_reorders_text_is_spelt_out(character):
    assert visible(f"<é{character}語\t") == f'&lt;é<mark class="invisible">U+{ord(character):04X}</mark>語\t'


@pytest.mark.slow
def test_colours_change_no_text_and_a_hostile_file_only_goes_without():
    source = ['def f(x="</i><script>"):', '    """One', "", '    two\u202e"""', "x" * 3000]
    # The lexer for C tries each word as the start of a function's header, and reads on to the end every time.
    hostile = "\n".join(["a " * 499] * 2000)
    files = [diffs.between("a.py", "pass\n", "\n".join(source)), diffs.between("b.c", None, hostile)]
    coloured, plain = highlighted_rows(files, longest_line=2000)

    shown = ["pass", *source[:3], '    twoU+202E"""']
    assert texts(coloured) == [*shown, "x" * 2000 + "1,000 more characters"]
    assert texts(plain_rows(files[0])) == [*shown, "x" * 3000]
    assert '<i class="k">def</i>' in coloured
    assert "<script>" not in coloured
    assert (texts(plain), "<i " in plain) == (hostile.split("\n"), False)
