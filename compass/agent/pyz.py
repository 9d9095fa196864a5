"""Packs this package into one executable file. It works from such a file too."""

from __future__ import annotations

import importlib.util
import io
import marshal
import zipfile
from collections.abc import Iterator
from importlib import resources
from typing import Any

ROUTE = "/compass-agent.pyz"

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


def build(launcher: str = "#!/usr/bin/env python3\n") -> bytes:
    """`launcher` is the text before the archive, which tells the system how to run it."""
    file = io.BytesIO()
    file.write(launcher.encode(errors="surrogateescape"))
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in own_sources().items():
            archive.writestr(zipfile.ZipInfo(name), content)
            if name.endswith(".py"):
                archive.writestr(zipfile.ZipInfo(f"{name}c"), _bytecode(name, content))
    return file.getvalue()


def own_sources() -> dict[str, bytes]:
    return {"__main__.py": _MAIN, "compass/__init__.py": b"", **dict(_files(_package(), "compass/agent"))}


def sources_in(built: bytes) -> dict[str, bytes]:
    """Equal for two builds of one version, whichever Python made them. Empty for a damaged file."""
    try:
        with zipfile.ZipFile(io.BytesIO(built)) as archive:
            return {name: archive.read(name) for name in archive.namelist() if not name.endswith(".pyc")}
    except zipfile.BadZipFile:
        return {}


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
