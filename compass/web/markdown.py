"""Markdown from agents and people, as safe HTML: no raw markup, no images, and only web and mail links."""

from functools import lru_cache

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from compass.refs import Grammar
from compass.web.links import EXTERNAL_LINK, linked_prose


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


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


_parser = _Parser("js-default", {"breaks": True, "maxNesting": 20}).disable("image")
_parser.core.ruler.push("adapt_to_the_page", _adapt_to_the_page)


@lru_cache(maxsize=512)  # An open page asks for the same messages twice a second.
def render(text: str, grammar: Grammar) -> SafeString:
    return SafeString(_parser.render(text, {"grammar": grammar}))
