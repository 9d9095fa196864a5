"""Describes what a harness's prompt asks about, for its owner to decide. Only `--share approvals` sends this.

Every field of a tool's input ends up somewhere in the description. If anything has to be left out, it says so, and
the server then lets the prompt be denied but not allowed.
"""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import Path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    Content = dict[str, Any]  # `compass.approvals.schemas.Content`, as JSON.

MAX_LENGTH = 50_000  # Characters in all. Even escaped as JSON, they fit in one request.
MAX_DETAILS = 50
MAX_QUESTIONS = 10
MAX_OPTIONS = 20
_MAX_FILE_BYTES = 2**20
_UNSENDABLE = re.compile("[\0\ud800-\udfff]")


def command(text: str, details: Mapping[str, object]) -> Content:
    return _fitted("command", details, text=text)


def plan(text: str, details: Mapping[str, object]) -> Content:
    return _fitted("plan", details, text=text)


def tool(details: Mapping[str, object]) -> Content:
    return _fitted("tool", details)


def patch(path: str, diff: str, details: Mapping[str, object]) -> Content:
    """A change that the harness has already written as a diff."""
    return _fitted("change", details, path=path, text=diff)


def write(file: Path, text: str, details: Mapping[str, object]) -> Content:
    """A file that gets this text in place of any that it has."""
    before = _text_of(file)
    if before is None:
        details = {"file": "replaced, and its present text cannot be shown" if file.exists() else "new", **details}
    return _change(file, before or "", text, details)


def edit(file: Path, old: str, new: str, details: Mapping[str, object], *, everywhere: bool) -> Content:
    """A replacement in a file, with the lines around it where it is certain which those are."""
    before = _text_of(file)
    if before and old and (before.count(old) == 1 or (everywhere and old in before)):
        return _change(file, before, before.replace(old, new), details)
    where = "wherever this text occurs" if everywhere else "where this text occurs"
    return _change(file, old, new, {"replaced": f"{where}; the line numbers are not the file's", **details})


def questions(asked: Sequence[Mapping[str, Any]], multiple: str, details: Mapping[str, object]) -> Content:
    """From the form that the harnesses share. `multiple` names the field that lets several options be picked."""
    described = [
        {
            "header": each.get("header", ""),
            "text": each["question"],
            "options": [
                {"label": option["label"], "description": "\n".join(filter(None, _explanations(option)))}
                for option in each["options"][:MAX_OPTIONS]
            ],
            "allow_multiple": bool(each.get(multiple)),
        }
        for each in asked[:MAX_QUESTIONS]
    ]
    whole = 0 < len(asked) <= MAX_QUESTIONS and all(len(each["options"]) <= MAX_OPTIONS for each in asked)
    return _fitted("questions", details, whole=whole, questions=described)


def chosen(asked: Sequence[Mapping[str, Any]], answers: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    """For each question, the labels that were picked and then what was typed."""
    return [
        [*(question["options"][index]["label"] for index in answer["options"]), *filter(None, [answer["text"]])]
        for question, answer in zip(asked, answers)
    ]


def without(given: Mapping[str, object], *names: str) -> dict[str, object]:
    return {name: value for name, value in given.items() if name not in names}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def length(value: object) -> int:
    """The characters in a description, or in any part of one. Its `kind` does not count."""
    if isinstance(value, dict):
        return sum(length(inner) for name, inner in value.items() if name != "kind")
    if isinstance(value, list):
        return sum(map(length, value))
    return len(value) if isinstance(value, str) else 0


def _explanations(option: Mapping[str, Any]) -> list[str]:
    return [option.get("description", ""), option.get("preview", "")]


def _change(file: Path, before: str, after: str, details: Mapping[str, object]) -> Content:
    import difflib

    if file.resolve() != file:
        details = {"which leads to": str(file.resolve()), **details}
    lines = list(difflib.unified_diff(_lines(before), _lines(after)))[2:]  # Without the lines that would name files.
    diff = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return patch(str(file), diff, details)


def _lines(text: str) -> list[str]:
    """`splitlines` would also split at characters that the file's readers take for part of a line."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _text_of(file: Path) -> str | None:
    try:
        return file.read_bytes().decode() if file.is_file() and file.stat().st_size <= _MAX_FILE_BYTES else None
    except (OSError, ValueError):
        return None


def _fitted(kind: str, details: Mapping[str, object], *, whole: bool = True, **fields: object) -> Content:
    listed = [
        {"name": name, "value": value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)}
        for name, value in details.items()
    ]
    full, room = {**fields, "details": listed}, MAX_LENGTH

    def cut(value: Any) -> Any:
        nonlocal room
        if isinstance(value, dict):
            return {name: cut(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [cut(inner) for inner in value[:MAX_DETAILS]]
        if isinstance(value, str):
            value = _UNSENDABLE.sub("\ufffd", value[:room])
            room -= len(value)
        return value

    sent = cut(full)
    return {"kind": kind, **sent, "whole": whole and sent == full}
