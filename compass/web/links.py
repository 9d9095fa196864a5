"""Turns plain text into HTML in which refs are links and `code` is left alone."""

import re

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from compass.refs import Grammar

_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)


def linked(text: str, grammar: Grammar) -> SafeString:
    pieces = _CODE.split(text)
    pieces[::2] = [_link_refs(prose, grammar) for prose in pieces[::2]]
    pieces[1::2] = [format_html("<code>{}</code>", code.strip("`")) for code in pieces[1::2]]
    return mark_safe("".join(pieces))


def anchor(url: str, text: str) -> SafeString:
    return format_html('<a class="ref" href="{}" target="_blank" rel="noreferrer noopener">{}</a>', url, text)


def _link_refs(prose: str, grammar: Grammar) -> str:
    pieces, done = [], 0
    for start, end, ref in grammar.scan(prose):
        if url := grammar.url(ref):
            pieces += [escape(prose[done:start]), anchor(url, prose[start:end])]
            done = end
    return "".join([*pieces, escape(prose[done:])])
