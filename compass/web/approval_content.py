"""Shows the diff or the plan that an approval asks about as HTML, with nothing of it out of sight."""

import html
import re
from collections import Counter
from contextlib import suppress

from django.utils.html import strip_tags
from django.utils.safestring import SafeString
from unidiff.errors import UnidiffParseError

from compass.core.diffs import FileDiff, Hunk, Kind, Line, read_hunks
from compass.core.invisible import spelt_out
from compass.refs import Grammar
from compass.web import markdown
from compass.web.diff_rows import plain_rows
from compass.web.visible import MARK

_KINDS: dict[str, Kind] = {"+": "added", "-": "removed", " ": "context"}
_HUNK_START = re.compile(r"@@ [-+,\d ]+ @@")
_WORD = re.compile(r"[^\W\d_]+")
_FENCE_LANGUAGE = re.compile(r"^( *```)\w{1,12}$", re.MULTILINE)
_TAG = re.compile("(<[^>]*>)")


def whole_diff(diff: str) -> SafeString:
    """The lines are numbered if it is a unified diff. One that was cut, or has a harness's own format, is not."""
    lines = [_unnumbered(line) for line in diff.removesuffix("\n").split("\n")]
    with suppress(UnidiffParseError):
        hunks = read_hunks(diff)
        # The parser skips whatever stands between hunks.
        wanted = [line.text for line in lines if line.kind != "note" or not _HUNK_START.fullmatch(line.text)]
        if [line.text for hunk in hunks for line in hunk.lines] == wanted:
            return plain_rows(FileDiff(path="", hunks=hunks))
    return plain_rows(FileDiff(path="", hunks=(Hunk("", tuple(lines)),)))


def visible_markdown(text: str, grammar: Grammar) -> SafeString:
    """Markdown would drop some unseen characters, and it makes others from entities such as `&#x202E;`."""
    parts = _TAG.split(markdown.render(spelt_out(text), grammar))
    parts[::2] = [spelt_out(part, MARK) for part in parts[::2]]
    return SafeString("".join(parts))


def markdown_hides_words(text: str, grammar: Grammar) -> bool:
    """Whether the agent would read words that the page leaves out, such as a link's address or an unused definition."""
    source = spelt_out(text)
    shown = html.unescape(strip_tags(markdown.render(source, grammar)))
    return bool(Counter(_WORD.findall(_FENCE_LANGUAGE.sub(r"\1", source))) - Counter(_WORD.findall(shown)))


def _unnumbered(line: str) -> Line:
    kind = _KINDS.get(line[:1], "note")
    return Line(kind, None, None, line.removeprefix("\\") if kind == "note" else line[1:])
