"""Colours source code with Pygments, in a process of its own.

Some inputs keep a lexer's regular expression busy for hours. Nothing can interrupt that in a thread, and it would hold
the interpreter's lock against every other request.
"""

import json
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from compass.web.visible import visible

CPU_SECONDS = 0.6
"""For one call. What has not been read by then stays plain."""
LONGEST_WAIT_SECONDS = 10

_PROGRAM = Path(__file__).with_name("lexing.py")
_processes = threading.Semaphore(2)


def highlighted(pieces: Sequence[tuple[str, str]]) -> list[list[str]]:
    """Takes texts, each after its file's path, and returns the HTML of each one's lines. It blocks for a while."""
    found = _tokens(pieces) if pieces else []
    return [_lines(text, found[index] if index < len(found) else []) for index, (_, text) in enumerate(pieces)]


def _tokens(pieces: Sequence[tuple[str, str]]) -> list[list[tuple[int, int, str]]]:
    command = [sys.executable, "-P", str(_PROGRAM), str(CPU_SECONDS)]
    given = json.dumps([(path, text + "\n") for path, text in pieces]).encode()
    try:
        with _processes:
            written = subprocess.run(command, input=given, capture_output=True, timeout=LONGEST_WAIT_SECONDS).stdout
    except subprocess.TimeoutExpired as late:
        written = late.stdout or b""
    return [json.loads(line) for line in written.split(b"\n")[:-1]]


def _lines(text: str, tokens: list[tuple[int, int, str]]) -> list[str]:
    """Takes only positions from the lexer, so that no lexer can change the text."""
    parts, done = list[str](), 0
    for start, end, name in tokens:
        coloured = visible(text[start:end]).replace("\n", f'</i>\n<i class="{name}">')
        parts += [visible(text[done:start]), f'<i class="{name}">{coloured}</i>']
        done = end
    return "".join([*parts, visible(text[done:])]).split("\n")
