"""Changes to files, line by line: read from a git diff, or worked out from two versions of a text."""

import codecs
import re
import time
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from itertools import islice
from typing import Literal, NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import Line as PatchLine
from unidiff.patch import PatchSet

CONTEXT_LINES = 3
MATCHING_SECONDS = 0.25
MOST_LINES_MATCHED = 20_000
LONGEST_HEADER = 100_000
TOO_LARGE = "Too large to show here."

Status = Literal["added", "removed", "renamed", "modified"]
Kind = Literal["added", "removed", "context", "note"]

_KINDS: dict[str, Kind] = {"+": "added", "-": "removed", "\\": "note"}
_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_FACT = re.compile(r"((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|Binary files|GIT binary) (.*)")
_GENERATED = re.compile(
    r"(?:\.lock|\.lockb|[-.]lock\.(?:json|yaml|hcl)|\bgo\.sum|\.min\.(?:js|css)|\.(?:js|css)\.map|\.snap"
    r"|_pb2(?:_grpc)?\.pyi?|\.pb\.(?:go|cc|h)|\.generated\.\w+)$|(?:^|/)(?:node_modules|vendor|__generated__)/"
)
_SPECIAL_MODES = {"100755": ["An executable file."], "120000": ["A symbolic link."], "160000": ["A submodule."]}


class Line(NamedTuple):
    kind: Kind
    old: int | None
    new: int | None
    text: str
    """Without its line feed."""


@dataclass(frozen=True)
class Hunk:
    heading: str
    lines: tuple[Line, ...]


@dataclass(frozen=True, kw_only=True)
class FileDiff:
    path: str
    previous_path: str | None = None
    status: Status = "modified"
    additions: int = 0
    deletions: int = 0
    hunks: tuple[Hunk, ...] = ()
    note: str = ""
    """What the hunks cannot show, such as a new mode, or why there are none."""

    @property
    def length(self) -> int:
        return sum(len(hunk.lines) for hunk in self.hunks)

    @property
    def generated(self) -> bool:
        """Whether its name is one that tools give to what they write."""
        return bool(_GENERATED.search(self.path))


def parse(diff: str, *, most_lines: int, most_files: int = 3000, only: str = "") -> list[FileDiff]:
    """Reads what `git diff` prints. A file that would take the total past `most_lines` is listed without hunks.

    `only` is the path of the one file to read.
    """
    files = []
    for text in islice(filter(None, _FILE_START.split(diff)), most_files):
        header, at, rest = text.partition("\n@@ ")
        body, length = (at + rest)[1:], rest.count("\n")
        if only and _read_file(header, "", fits=True).path != only:
            continue
        fits = length <= most_lines
        most_lines -= length * fits
        files.append(_read_file(header, body, fits))
    return files


def read_hunks(patch: str) -> tuple[Hunk, ...]:
    """Reads one file's hunks, which come without a header. Raises `UnidiffParseError` if they do not add up."""
    file = PatchSet(f"--- a\n+++ b\n{patch}")[0]
    return tuple(Hunk(hunk.section_header, tuple(map(_line, hunk))) for hunk in file)


def between(path: str, before: str | None, after: str | None) -> FileDiff:
    """Compares two versions of a file. None stands for one that does not exist."""
    old, new = _split(before), _split(after)
    hunks = []
    for group in _HurriedMatcher(old, new).get_grouped_opcodes(CONTEXT_LINES):
        lines: list[Line] = []
        for tag, old_from, old_to, new_from, new_to in group:
            if tag == "equal":
                shift = new_from - old_from
                lines += [Line("context", n + 1, n + shift + 1, old[n].rstrip("\n")) for n in range(old_from, old_to)]
            else:
                lines += [Line("removed", n + 1, None, old[n].rstrip("\n")) for n in range(old_from, old_to)]
                lines += [Line("added", None, n + 1, new[n].rstrip("\n")) for n in range(new_from, new_to)]
        hunks.append(Hunk("", tuple(lines)))
    kinds = [line.kind for hunk in hunks for line in hunk.lines]
    lost_its_end = before and after and before.endswith("\n") and not after.endswith("\n")
    return FileDiff(
        path=path,
        status="added" if before is None else "removed" if after is None else "modified",
        additions=kinds.count("added"),
        deletions=kinds.count("removed"),
        hunks=tuple(hunks),
        note="It no longer ends with a line feed." if lost_its_end else "",
    )


class _HurriedMatcher(SequenceMatcher[str]):
    """Matching can take cubic time. What is unmatched when the time is up shows as removed and added again."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        affordable = max(len(old), len(new)) <= MOST_LINES_MATCHED
        self._give_up_at = time.thread_time() + MATCHING_SECONDS * affordable

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        if time.thread_time() >= self._give_up_at:
            return Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def _split(text: str | None) -> list[str]:
    """Only a line feed ends a line, as for git. `str.splitlines` also breaks at a form feed and others."""
    return re.findall(r"[^\n]*\n|[^\n]+", text or "")


def _read_file(header: str, body: str, fits: bool) -> FileDiff:
    """Reads the header here, because unidiff misreads a path that holds " b/", and leaves git's quoting in place."""
    first, *others = header[:LONGEST_HEADER].split("\n")
    facts = {found[1]: found[2] for line in others if (found := _FACT.match(line))}
    both = first.removeprefix("diff --git ")
    path = _unquoted(facts.get("rename to") or facts.get("copy to") or "") or _unquoted(both[len(both) // 2 + 1 :])[2:]
    previous_path = _unquoted(facts.get("rename from", "")) or None
    status: Status = "renamed" if previous_path else "modified"
    notes = [f"The mode changed from {facts['old mode']} to {facts.get('new mode')}."] if "old mode" in facts else []
    if mode := facts.get("new file mode"):
        status = "added"
        notes += _SPECIAL_MODES.get(mode, [])
    elif "deleted file mode" in facts:
        status = "removed"
    if "Binary files" in facts or "GIT binary" in facts:
        notes.append("A binary file.")
    hunks: tuple[Hunk, ...] = ()
    try:
        hunks = read_hunks(body) if fits else ()
    except UnidiffParseError:
        fits = False
    return FileDiff(
        path=path,
        previous_path=previous_path,
        status=status,
        additions=body.count("\n+"),
        deletions=body.count("\n-"),
        hunks=hunks,
        note=" ".join(notes if fits else [*notes, TOO_LARGE]),
    )


def _line(line: PatchLine) -> Line:
    kind = _KINDS.get(line.line_type, "context")
    return Line(kind, line.source_line_no, line.target_line_no, line.value.removesuffix("\n"))


def _unquoted(path: str) -> str:
    """Git puts an unusual path in quotes, with C's escapes for its bytes."""
    if not path.startswith('"'):
        return path
    escaped = codecs.decode(path[1:-1].encode(), "unicode_escape", "replace")
    return escaped.encode("latin-1", "replace").decode(errors="replace")
