"""The lines of a diff as HTML, which diffs.css styles. A page has thousands, too many for a template's loop."""

import sys
from collections.abc import Iterator, Sequence

from django.utils.safestring import SafeString, mark_safe

from compass.core.diffs import FileDiff, Hunk, Line
from compass.web.highlighting import highlighted
from compass.web.visible import visible

LONGEST_COLOURED_LINE = 1000

_TAGS = {"added": "ins", "removed": "del", "context": "span", "note": "small"}


def plain_rows(file: FileDiff, *, longest_line: int = sys.maxsize) -> SafeString:
    """Returns the whole of one file's changes, without colours for its syntax. It is quick enough for a live page."""
    return _table([(hunk, [_cut(line.text, longest_line) for line in hunk.lines]) for hunk in file.hunks])


def highlighted_rows(files: Sequence[FileDiff], *, longest_line: int) -> list[SafeString]:
    """Returns each file's changes. A longer line is cut, and says so. Call it outside a transaction, as it blocks."""
    hunks = [(file.path, hunk) for file in files for hunk in file.hunks]
    sides = iter(highlighted([(path, _source(side)) for path, hunk in hunks for side in _sides(hunk)]))

    def cells(hunk: Hunk) -> list[str]:
        coloured = {line: html for side in _sides(hunk) for line, html in zip(side, next(sides), strict=False)}
        return [coloured[line] if line in coloured else _cut(line.text, longest_line) for line in hunk.lines]

    return [_table([(hunk, cells(hunk)) for hunk in file.hunks]) for file in files]


def _sides(hunk: Hunk) -> Iterator[list[Line]]:
    """A lexer must see the old text apart from the new, or a changed line that opens a string would open two."""
    lines = [line for line in hunk.lines if len(line.text) <= LONGEST_COLOURED_LINE]
    if any(line.kind == "removed" for line in lines):
        yield [line for line in lines if line.old]
    yield [line for line in lines if line.new]


def _source(lines: list[Line]) -> str:
    return "\n".join(line.text for line in lines)


def _cut(text: str, longest: int) -> str:
    left_out = len(text) - longest
    return visible(text[:longest]) + (f"<mark>{left_out:,} more characters</mark>" if left_out > 0 else "")


def _table(hunks: Sequence[tuple[Hunk, Sequence[str]]]) -> SafeString:
    rows: list[str] = []
    for hunk, cells in hunks:
        if hunk.heading or rows:
            rows.append(f'<p class="hunk">{visible(hunk.heading[:200])}</p>')
        for line, cell in zip(hunk.lines, cells, strict=True):
            numbers, tag = f'data-old="{line.old or ""}" data-new="{line.new or ""}"', _TAGS[line.kind]
            rows.append(f'<div class="{line.kind}" {numbers}><{tag}>{cell}</{tag}></div>')
    return mark_safe(f'<div class="diff">{"".join(rows)}</div>')
