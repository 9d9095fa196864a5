"""A markdown-it plugin that stops a parse once its work is out of proportion to the text.

Left alone, the parser pads a table's short rows to any width, reads a run of quotes once for each quote in it, and
looks twenty brackets ahead from each `[`. It also drops whatever is nested too deep. The plugin's rules match nothing.
They stand before the others, and count.
"""

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

_TOKENS_TO_A_STEP = 3  # Those of a table's cell.
_QUOTED_LINES_TO_A_STEP = 4


class TooComplex(Exception):
    pass


class Steps:
    """What one parse may still do. Pass it in the parser's `env`, as `steps`. Prose takes one for ten characters."""

    def __init__(self, text: str) -> None:
        self.left = 1000 + len(text) / 2
        self.tokens_counted = 0

    def take(self, count: float) -> None:
        self.left -= count
        if self.left < 0:
            raise TooComplex


def count_steps(parser: MarkdownIt) -> None:
    # With `alt`, it also runs for each line on which one of these blocks might end, and so for each row of a table.
    parser.block.ruler.before("table", "count_line", _line, {"alt": ["paragraph", "reference", "blockquote", "list"]})
    parser.block.ruler.before("blockquote", "count_quote", _quote)
    parser.inline.ruler.before("text", "count_span", _span)


def _line(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    if state.level + 2 >= state.md.options["maxNesting"]:  # A list opens two levels at once.
        raise TooComplex
    steps = state.env["steps"]
    new, steps.tokens_counted = len(state.tokens) - steps.tokens_counted, len(state.tokens)
    steps.take((1 + new) / _TOKENS_TO_A_STEP)
    return False


def _quote(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A quote looks for its end as far as the next empty line, mostly without asking any other rule."""
    if state.src.startswith(">", state.bMarks[line] + state.tShift[line]):
        last = next((each for each in range(line, end) if state.isEmpty(each)), end)
        state.env["steps"].take((last - line) / _QUOTED_LINES_TO_A_STEP)
    return False


def _span(state: StateInline, silent: bool) -> bool:
    state.env["steps"].take(1)
    return False
