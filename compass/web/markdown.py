"""Markdown from agents and people, as safe HTML: no raw markup, no images, and only web and mail links."""

from contextlib import suppress
from functools import lru_cache

from django.utils.html import format_html
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from compass.refs import Grammar
from compass.web.links import EXTERNAL_LINK, linked_prose, longest_html
from compass.web.markdown_steps import Steps, TooComplex, count_steps

_PLAIN = '<p class="muted">This Markdown is too complex to format, so it is shown as written.</p><pre>{}</pre>'


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


def _refuse_repeated_addresses(state: StateCore) -> None:
    """One long definition can be the address and title of thousands of links."""
    spans = (span for token in state.tokens for span in token.children or ())
    if sum(len(str(value)) for span in spans for value in span.attrs.values()) > longest_html(state.src):
        raise TooComplex


def _adapt_to_the_page(state: StateCore) -> None:
    for token in state.tokens:
        token.attrs.pop("style", None)  # A table's alignment, which the content security policy would refuse.
        if token.type.startswith("heading_"):  # Keeps a message's headings out of the page's outline.
            token.tag, token.attrs = "p", {"class": "subheading"} if token.nesting > 0 else {}
        if token.children:
            _link(token.children, state.env["grammar"])


def _link(tokens: list[Token], grammar: Grammar) -> None:
    depth = 0
    for token in tokens:
        if token.type.startswith("link_"):
            depth += token.nesting
            token.attrs.update(EXTERNAL_LINK if token.nesting > 0 else {})
        elif token.type == "text" and not depth:
            token.type, token.content = "html_inline", linked_prose(token.content, grammar)


_parser = _Parser("js-default", {"breaks": True, "maxNesting": 20}).disable("image").use(count_steps)
_parser.core.ruler.push("refuse_repeated_addresses", _refuse_repeated_addresses)
_parser.core.ruler.push("adapt_to_the_page", _adapt_to_the_page)


@lru_cache(maxsize=512)  # An open page asks for the same messages twice a second.
def render(text: str, grammar: Grammar) -> SafeString:
    """Returns it as plain text if the work of formatting it, or the HTML, would be out of proportion to its length."""
    with suppress(TooComplex):
        html = _parser.render(text, {"grammar": grammar, "steps": Steps(text)})
        if len(html) <= longest_html(text):
            return SafeString(html)
    return format_html(_PLAIN, text)
