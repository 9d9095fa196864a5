"""Finds the characters with which text could look like something that it is not."""

import re
import unicodedata

_UNUSUAL = re.compile(r"[^\t\n -~]")
# Unicode files these under letters, marks and symbols, yet they draw nothing: fillers and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc\U0001d159\U000e0100-\U000e01ef]"
)
_EMOJI_STYLE = "\ufe0f"


def spelt_out(text: str, form: str = "⟨{}⟩") -> str:
    """Replaces each control, format, direction or blank character with its code, such as `U+202E`, set in `form`.

    Spaces, tabs and line feeds stay.
    """
    return _UNUSUAL.sub(lambda found: form.format(f"U+{ord(found[0]):04X}") if _is_hidden(found) else found[0], text)


def _is_hidden(found: re.Match[str]) -> bool:
    if found[0] == _EMOJI_STYLE and found.start():  # After a symbol it can be seen, as that symbol's colours.
        before = found.string[found.start() - 1]
        return unicodedata.category(before) != "So" or bool(_BLANK.match(before))
    return not found[0].isprintable() or bool(_BLANK.match(found[0]))
