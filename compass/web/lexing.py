"""A program that finds the tokens of source code, for `compass.web.highlighting`. It imports nothing of Compass.

It reads a JSON list of `[path, text]`. For each, it writes a JSON line with the `[start, end, class]` of its tokens.
"""

import json
import signal
import sys
from functools import cache
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String, _TokenType
from pygments.util import ClassNotFound

CLASSES = {
    Comment: "c",
    Keyword: "k",
    Operator.Word: "k",
    Name.Tag: "k",
    Generic.Heading: "k",
    Generic.Subheading: "k",
    String: "s",
    Number: "n",
    Keyword.Constant: "n",
    Name.Builtin: "n",
    Name.Attribute: "n",
    Name.Function: "f",
    Name.Class: "f",
    Name.Decorator: "f",
}


def tokens(path: str, text: str) -> list[tuple[int, int, str]]:
    lexer = _lexer(PurePosixPath(path).name)
    found: list[tuple[int, int, str]] = []
    end = 0
    for _, kind, value in lexer.get_tokens_unprocessed(text) if lexer else ():
        start, end = end, end + len(value)
        if not (name := _class_of(kind)):
            continue
        if found and found[-1][1:] == (start, name):
            start = found.pop()[0]
        found.append((start, end, name))
    return found


@cache
def _lexer(file_name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(file_name)
    except ClassNotFound:
        return None


@cache
def _class_of(kind: _TokenType) -> str:
    return CLASSES.get(kind) or (_class_of(kind.parent) if kind.parent else "")


if __name__ == "__main__":
    signal.setitimer(signal.ITIMER_PROF, float(sys.argv[1]))  # Its signal ends the process, even inside a match.
    for piece in json.load(sys.stdin):
        sys.stdout.write(json.dumps(tokens(*piece)) + "\n")
        sys.stdout.flush()
