"""Shows code, commands and logs exactly: as text, with the characters that would hide or reorder it spelt out."""

from html import escape

from django.utils.safestring import SafeString, mark_safe

from compass.core.invisible import spelt_out

MARK = '<mark class="invisible">{}</mark>'


def visible(text: str) -> SafeString:
    """Returns plain text as HTML in which each invisible or direction-changing character reads as `U+202E`."""
    return mark_safe(spelt_out(escape(text), MARK))
