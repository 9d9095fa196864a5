"""A PostgreSQL data folder that is migrated once and then copied, since a first start takes several seconds."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from compass.launcher.binaries import find_postgres
from compass.launcher.home import Home
from compass.launcher.postgres import Postgres
from tests.support.server import COMPASS

ROOT = Path(__file__).parents[2]
CACHE = Home(ROOT / "build" / "test-database")
SCHEMA_SOURCES = ("*/migrations/*.py", "compass/*/migrations/*.py", "compass/core/isolation.py", "requirements.txt")


def copy_into(home):
    """Gives the data folder at `home` the database that a first start would have made."""
    target = Home.at(Path(home))
    target.create()
    CACHE.path.mkdir(parents=True, exist_ok=True)
    template = CACHE.path / f"postgres-{_fingerprint()}"
    with CACHE.lock("template", fcntl.LOCK_EX):
        if not template.exists():
            _make(template)
        _copy(template, Postgres(target).folder)
    # Writes still reach the kernel, so a test may kill the server. Only a power cut would lose them.
    (Postgres(target).folder / "postgresql.auto.conf").write_text("fsync = off\n")


def _fingerprint():
    digest = hashlib.sha256(bytes(find_postgres()))
    for file in sorted(file for pattern in SCHEMA_SOURCES for file in ROOT.glob(pattern)):
        digest.update(file.name.encode() + file.read_bytes())
    return digest.hexdigest()[:16]


def _make(template):
    for outdated in CACHE.path.glob("postgres-*"):
        shutil.rmtree(outdated)
    with tempfile.TemporaryDirectory(prefix="compass-") as home:
        any_command = [COMPASS, "shell", "--verbosity", "0", "--command", "pass"]
        subprocess.run(any_command, env={**os.environ, "COMPASS_HOME": home}, check=True)
        draft = template.with_suffix(".new")
        _copy(Postgres(Home.at(Path(home))).folder, draft)
        draft.rename(template)


def _copy(source, target):
    subprocess.run(["cp", "-a", source, target], check=True)  # `shutil` would not keep the owner.
