"""Shows code, commands and logs exactly: as text, with the characters that would hide or reorder it spelt out."""

import re
import unicodedata
from html import escape

from django.utils.safestring import SafeString, mark_safe

_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Cn", "Zs", "Zl", "Zp"}
# Unicode files these under letters, marks and symbols, yet they draw nothing: fillers and variation selectors.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_UNUSUAL = re.compile(r"[^\t\n -~]")


def visible(text: str) -> SafeString:
    """Returns plain text as HTML in which each invisible or direction-changing character reads as `U+202E`."""
    return mark_safe(_UNUSUAL.sub(_spell_out, escape(text)))


def _is_hidden(character: str) -> bool:
    return unicodedata.category(character) in _HIDDEN_CATEGORIES or bool(_BLANK.match(character))


def _spell_out(found: re.Match[str]) -> str:
    return f'<mark class="invisible">U+{ord(found[0]):04X}</mark>' if _is_hidden(found[0]) else found[0]
