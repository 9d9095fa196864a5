"""Packs this package into one executable file. It works from such a file too."""

from __future__ import annotations

import hashlib
import importlib.util
import io
import marshal
import zipfile
from collections.abc import Iterator
from importlib import resources
from typing import Any

_MAIN = b"""\
import sys

if sys.version_info < (3, 9):
    sys.exit("compass-agent needs Python 3.9 or later.")
if sys.argv[0].endswith("git-credential-compass"):
    from compass.agent.git_credential import main
else:
    from compass.agent.cli import main
sys.exit(main())
"""
_UNCHECKED_HASH = (1).to_bytes(4, "little")  # The flags of bytecode that is never compared with its source: PEP 552.


def build(interpreter: str = "/usr/bin/env python3") -> bytes:
    """The file ends in a `fingerprint` of what went into it."""
    sources = {"__main__.py": _MAIN, "compass/__init__.py": b"", **dict(_files(_package(), "compass/agent"))}
    file = io.BytesIO()
    file.write(f"#!{interpreter}\n".encode())
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in sources.items():
            archive.writestr(zipfile.ZipInfo(name), content)
            if name.endswith(".py"):
                archive.writestr(zipfile.ZipInfo(f"{name}c"), _bytecode(name, content))
        archive.comment = hashlib.sha256(repr((interpreter, sources)).encode()).hexdigest().encode()
    return file.getvalue()


def fingerprint(built: bytes) -> bytes:
    """Equal for builds of the same source, whose bytecode may still differ in ways that do not matter."""
    return built[-64:]


def bundled(name: str) -> str:
    """A text file that ships in this package."""
    return str(_package().joinpath(name).read_text(encoding="utf-8"))


def _package() -> Any:
    return resources.files("compass.agent")


def _files(folder: Any, prefix: str) -> Iterator[tuple[str, bytes]]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _files(entry, f"{prefix}/{entry.name}")
        elif entry.name.endswith((".py", ".md", ".js")):
            yield f"{prefix}/{entry.name}", entry.read_bytes()


def _bytecode(name: str, source: bytes) -> bytes:
    # Python caches nothing for an archive, so each hook would compile afresh. Other versions skip to the source.
    code = compile(source, name, "exec", dont_inherit=True)
    return importlib.util.MAGIC_NUMBER + _UNCHECKED_HASH + importlib.util.source_hash(source) + marshal.dumps(code)
