"""No text costs a page much more than its length."""

from html import escape
from pathlib import Path
from unittest import mock

import pytest
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from compass.refs import Grammar
from compass.web import links, markdown
from tests.asks.samples import ask

GRAMMAR = Grammar(teams=frozenset({"ENG"}), linear_workspace="acme")
WIDE_TABLE = "|a" * 256 + "\n" + "|-" * 256 + "\n" + "a\n" * 256
ONE_ADDRESS_OFTEN = f"[a]: https://example.com/{'b' * 2000}\n\n" + "[a] and " * 250
EXPLOSIVE = {
    "a table padded to its header": WIDE_TABLE,
    "such a table in a list in a quote": "> - " + WIDE_TABLE.replace("\n", "\n>   "),
    "images that never close": "![" * 2000,
    "links that never close": "[a](" * 1000,
    "one long address for many links": ONE_ADDRESS_OFTEN,
    "quotes that each read all the rest": "> # a\nb\n" * 500,
    "a few such quotes before a long one": "> # a\nb\n" * 60 + ">\n" * 1700,
    "lines continuing a deep quote": ">" * 15 + "a\n" * 2000,
    "a list deeper than the parser goes": "- " * 12 + "last words",
    "nothing but refs": "a/b#1 " * 700,
}


def render(text):
    return markdown.render.__wrapped__(text, GRAMMAR)


@pytest.mark.parametrize("text", EXPLOSIVE.values(), ids=EXPLOSIVE)
def test_explosive_markdown_is_shown_as_written(text):
    html = render(f"{text}<b>")
    assert html.endswith(f"<pre>{escape(text)}&lt;b&gt;</pre>")
    assert "too complex to format" in html


@pytest.mark.parametrize("text", EXPLOSIVE.values(), ids=EXPLOSIVE)
def test_the_parser_is_stopped_before_it_has_done_the_work(text):
    """Counts what the library does, by other means than the limit: its tokens, its look-aheads and its lines read."""
    work = 0

    def counting(owner, name):
        original = getattr(owner, name)

        def counted(*arguments):
            nonlocal work
            work += 1
            return original(*arguments)

        return mock.patch.object(owner, name, counted)

    class Lines(list):
        __getitem__ = list.__getitem__

    def start(state, *arguments, original=StateBlock.__init__):
        original(state, *arguments)
        state.eMarks = Lines(state.eMarks)

    with (
        mock.patch.object(StateBlock, "__init__", start),
        counting(Lines, "__getitem__"),
        counting(StateBlock, "push"),
        counting(StateInline, "push"),
        counting(type(MarkdownIt().inline), "skipToken"),
    ):
        render(text)
    assert 0 < work < 12 * len(text) + 4000


def test_an_address_is_not_written_out_for_each_link_before_that_is_refused():
    with mock.patch.object(RendererHTML, "render") as write:
        render(ONE_ADDRESS_OFTEN)
    write.assert_not_called()


def test_what_people_write_is_formatted():
    docs = [path.read_text() for path in (Path(__file__).parents[2] / "docs/reference").glob("*.md")]
    figures = "| a " * 12 + "|\n" + "|---" * 12 + "|\n" + ("| 12 " * 12 + "|\n") * 300
    ragged = "|a|b|c|d|e|f|\n|-|-|-|-|-|-|\n" + "| Only a heading |\n" * 100
    released = "".join(f"- Mend a thing (ENG-{number}, acme/api#{number})\n" for number in range(1, 400))
    nested = "".join(f"{'  ' * depth}- [ ] step\n" for depth in range(7))
    quoted = "> **Note**\n" + "> what was said before\n" * 800
    numbers = "".join(f"{number}\n" for number in range(1000, 4000))
    for text in [*docs, figures, ragged, released, nested, quoted, numbers, "ENG-1 " * 50, ""]:
        assert not render(text).startswith('<p class="muted">'), text[:80]


def test_plain_text_loses_its_links_before_it_grows_tenfold():
    assert links.linked("ENG-1 " * 30, GRAMMAR).count("<a ") == 30
    assert links.linked("a/b#1 " * 160 + "`<`", GRAMMAR) == "a/b#1 " * 160 + "<code>&lt;</code>"


def test_an_ask_of_ten_wide_tables_leaves_its_pages_small(api, visitor, user, agent):
    person = visitor(user)
    ask(api(agent))
    before = {path: len(person.get(path).content) for path in ("/", "/channels/mira")}
    ask(api(agent), *({"text": f"{number}\n\n{WIDE_TABLE}"} for number in range(10)))
    for path, size in before.items():
        assert 10 * len(WIDE_TABLE) < len(person.get(path).content) - size < 20 * len(WIDE_TABLE)
