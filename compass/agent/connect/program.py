"""The copy of this command that hooks run.

A hook that pointed into a virtual environment or at a download would break when that is deleted. The copy also keeps
its path through upgrades, so Codex does not ask for the hooks to be approved again.
"""

from __future__ import annotations

import sys
from pathlib import Path

from compass.agent import pyz, state


def path() -> Path:
    return state.folder() / "bin/compass-agent"


def git_helper() -> Path:
    return path().with_name("git-credential-compass")


def install() -> bool:
    """Returns whether anything changed."""
    python = str(Path(sys.executable).resolve())
    # -IS keeps a project's PYTHONPATH out and starts faster. A #! line has no way to quote a space.
    built = pyz.build("/usr/bin/env python3" if " " in python else f"{python} -IS")
    if git_helper().exists() and pyz.fingerprint(path().read_bytes()) == pyz.fingerprint(built):
        return False
    path().parent.mkdir(exist_ok=True)
    state.replace(path(), built, mode=0o700)
    git_helper().unlink(missing_ok=True)
    git_helper().symlink_to(path().name)
    return True
