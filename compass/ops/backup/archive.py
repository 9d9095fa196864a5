"""The backup file: a zip of a manifest, the secret key, and each table in the text form of PostgreSQL's COPY."""

import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import BaseModel

from compass.core.errors import FailedPrecondition, InvalidArgument

MANIFEST = "compass-backup.json"
SECRET_KEY = "secret_key"

# What `zipfile` and the manifest's parser raise, depending on which bytes are wrong.
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)


class Manifest(BaseModel):
    """Every later release reads this, so a new field needs a default."""

    version: str
    taken_at: datetime
    tenants: list[str]
    migrations: list[tuple[str, str]]
    """The schema that the rows fit."""
    columns: dict[str, list[str]]
    sequences: dict[str, int]


def member(table: str) -> str:
    return f"tables/{table}"


@contextmanager
def writing(path: Path) -> Iterator[ZipFile]:
    """The file appears whole or not at all, with mode 0600. It replaces only an earlier backup."""
    try:
        if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or _is_backup(path))):
            raise FailedPrecondition(f"{path} exists and is not a Compass backup. Name another file.")
        with tempfile.TemporaryDirectory(prefix=".compass-backup-", dir=path.parent) as folder:
            draft = Path(folder) / "draft"
            draft.touch(0o600)
            with draft.open("wb") as file:
                with ZipFile(file, "w", ZIP_DEFLATED) as archive:
                    yield archive
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise FailedPrecondition(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def reading(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Checks every member against its checksum first."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InvalidArgument(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        try:
            archive = ZipFile(file)
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            if archive.testzip() or {SECRET_KEY, *map(member, manifest.columns)} - set(archive.namelist()):
                raise BadZipFile
        except _DAMAGE:
            raise InvalidArgument(f"{path} is damaged, or is not a Compass backup. Nothing was changed.") from None
        yield archive, manifest


def _is_backup(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except _DAMAGE:
        return False
