"""Installs the release from git history, with the dependencies that it pinned."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

COMMIT = "5c38b9e"

ROOT = Path(__file__).parents[2]
WORKING_TREE = Path(sys.executable).parent
"""The folder that holds the working tree's `python`, `compass` and `compass-agent`."""


def install():
    """Returns the folder that holds the release's programs. It is kept for the next run."""
    environment = ROOT / "build" / f"release-{COMMIT}"
    programs, finished = environment / "bin", environment / "installed"
    if finished.exists():
        return programs
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
    if archive.returncode:
        sys.exit(
            f"The released commit {COMMIT} is not in this folder's git history. "
            "Run this in a full clone, or `git fetch --unshallow` in a shallow one."
        )
    shutil.rmtree(environment, ignore_errors=True)
    uv = WORKING_TREE / "uv"
    pip = [uv, "pip", "install", "--quiet", "--python", environment, "--constraint", "requirements.txt"]
    with tempfile.TemporaryDirectory() as source:
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=source, check=True)
        subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, environment], check=True)
        subprocess.run([*pip, "."], cwd=source, check=True)
        if subprocess.run([programs / "python", "-Pm", "compass.launcher.binaries"], capture_output=True).returncode:
            subprocess.run([*pip, ".[embedded]"], cwd=source, check=True)
    finished.touch()
    return programs
