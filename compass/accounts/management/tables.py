"""Lays out a table for a terminal, with one line for each row."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from compass.core.fence import one_line

_GAP = "  "
_LEAST_OF_THE_LAST_COLUMN = 20


class Column(NamedTuple):
    heading: str
    dropped: int = 0
    """When the table is too wide, the column with the highest number goes first. One with 0 stays."""


class Styled(NamedTuple):
    text: str
    style: str


Cell = str | Styled


def lines(columns: Sequence[Column], rows: Sequence[Sequence[Cell]], width: int | None) -> Iterator[Text]:
    """Yields the headings, and then the rows. With a `width`, the last column is cut to fit and others may be left out.

    A column with nothing in it is left out too. Anyone's text may be in a cell: it loses its control characters.
    """
    table = [[_text(Styled(each.heading.upper(), "dim")) for each in columns], *([*map(_text, row)] for row in rows)]
    widths = {
        index: max(cell_len(row[index].plain) for row in table)
        for index in range(len(columns))
        if any(row[index] for row in table[1:])
    }
    while width and _least_width(list(widths.values())) > width and any(columns[index].dropped for index in widths):
        del widths[max(widths, key=lambda index: columns[index].dropped)]
    for row in table:
        line = Text(_GAP).join(_padded(row[index] or Text("-", "dim"), size) for index, size in widths.items())
        line.rstrip()
        if width:
            line.truncate(width, overflow="ellipsis")
        yield line


def _text(cell: Cell) -> Text:
    text, style = cell if isinstance(cell, Styled) else (cell, "")
    return Text(one_line(text).rstrip(), style)


def _least_width(widths: list[int]) -> int:
    return sum(width + len(_GAP) for width in widths[:-1]) + min(widths[-1], _LEAST_OF_THE_LAST_COLUMN)


def _padded(text: Text, width: int) -> Text:
    return Text.assemble(text, " " * (width - cell_len(text.plain)))
