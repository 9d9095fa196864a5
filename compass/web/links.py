"""Turns refs and web addresses in plain text into links, and escapes everything else."""

import re
from collections.abc import Callable
from html import escape

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from compass.refs import Grammar

EXTERNAL_LINK = {"target": "_blank", "rel": "noreferrer noopener"}
WEB_SCHEMES = ("https://", "http://")

_EXTERNAL = " ".join(f'{name}="{value}"' for name, value in EXTERNAL_LINK.items())
_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)
_ADDRESS = re.compile(r"""(\bhttps?://[^\s<>"]*[^\s<>".,:;!?')\]])""")


def longest_html(text: str) -> int:
    """How long the HTML of anyone's text may be. Escaping alone can make it six times as long."""
    return 10 * len(text) + 4000


def linked(text: str, grammar: Grammar) -> SafeString:
    """Returns plain text as HTML, with links, and with `code` in backticks shown as code. It is not Markdown."""
    html = _with_code(text, lambda prose: linked_prose(prose, grammar))
    return html if len(html) <= longest_html(text) else unlinked(text)


def unlinked(text: str) -> SafeString:
    """Like `linked`, for a control's label, where a link would take the click."""
    return _with_code(text, escape)


def addresses(text: str, grammar: Grammar) -> dict[str, str]:
    """Returns the address of each link that `linked` would make, by its text."""
    pieces = _ADDRESS.split(" ".join(_CODE.split(text)[::2]))
    refs = {str(ref): grammar.url(ref) for prose in pieces[::2] for _, _, ref in grammar.scan(prose)}
    return {ref: url for ref, url in refs.items() if url} | {address: address for address in pieces[1::2]}


def _with_code(text: str, as_html: Callable[[str], str]) -> SafeString:
    pieces = _CODE.split(text)
    pieces[::2] = [as_html(prose) for prose in pieces[::2]]
    pieces[1::2] = [format_html("<code>{}</code>", code.strip("`")) for code in pieces[1::2]]
    return mark_safe("".join(pieces))


def linked_prose(text: str, grammar: Grammar) -> str:
    """Returns text that contains no code as HTML, with its web addresses and refs as links."""
    pieces = _ADDRESS.split(text)
    pieces[::2] = [_link_refs(prose, grammar) for prose in pieces[::2]]
    pieces[1::2] = [anchor(address, address, "address") for address in pieces[1::2]]
    return "".join(pieces)


def anchor(url: str, text: str, kind: str = "ref") -> SafeString:
    """Returns a link, or only its text if `url` is not http or https: some addresses come from a forge."""
    if not url.startswith(WEB_SCHEMES):
        return SafeString(f'<span class="{kind}">{escape(text)}</span>')
    return SafeString(f'<a class="{kind}" href="{escape(url)}" {_EXTERNAL}>{escape(text)}</a>')


def _link_refs(prose: str, grammar: Grammar) -> str:
    pieces, done = [], 0
    for start, end, ref in grammar.scan(prose):
        if url := grammar.url(ref):
            pieces += [escape(prose[done:start]), anchor(url, prose[start:end])]
            done = end
    return "".join([*pieces, escape(prose[done:])])
