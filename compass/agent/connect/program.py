"""The installed copy of this command, which hooks, MCP servers and git run.

A hook that pointed into a virtual environment or at a download would break when that is deleted. The copy also keeps
its path through upgrades, so Codex does not ask for the hooks to be approved again.
"""

from __future__ import annotations

import os
import re
import shlex
import sys
from pathlib import Path

from compass.agent import pyz, state
from compass.agent.connect.file_changes import FileChanges

# How settings name the copy. A shell expands the `~`, so one synced file serves machines whose homes differ.
IN_SHELL = "~/.compass-agent/bin/compass-agent"
GIT_HELPER_IN_SHELL = "~/.compass-agent/bin/git-credential-compass"

# A shell script, because a #! line can name only one Python, and an upgrade removes that one.
# -IS keeps a project's PYTHONPATH out and starts faster.
_LAUNCHER = """\
#!/bin/sh
python={python}
[ -x "$python" ] && exec "$python" -IS "$0" "$@"
for python in {others}; do
    "$python" -ISc 'import sys; sys.exit(sys.version_info < (3, 9))' </dev/null >/dev/null 2>&1 &&
        exec "$python" -IS "$0" "$@"
done
case $1 in hook) echo '{{}}'; exit 0 ;; wait) [ $# = 2 ] && exit 0 ;; get) echo quit=1 ;; esac
echo 'compass-agent needs Python 3.9 or later, and found none.' >&2
exit 1
"""
_USUAL_PYTHONS = ["python3", "/opt/homebrew/bin/python3", "/usr/local/bin/python3", "/usr/bin/python3"]


def path() -> Path:
    return state.folder() / "bin/compass-agent"


def install(files: FileChanges) -> bool:
    """Returns whether anything changed."""
    script = launcher(Path(sys.executable).resolve())
    copies = [path(), path().with_name("git-credential-compass")]  # The name decides which command it is.
    outdated = [copy for copy in copies if not _is_current(files.read(copy) or b"", script)]
    built = pyz.build(script) if outdated else b""
    for copy in outdated:
        files.write(copy, built, mode=0o700)
    return bool(outdated)


def has_lost_its_python(installed: bytes) -> bool:
    """Whether the Python that the copy was installed with is gone."""
    found = re.match(rb"#!/bin/sh\npython=(.*)|#!(\S+)", installed)
    return found is not None and not Path(shlex.split(os.fsdecode(found[1] or found[2]))[0]).exists()


def _is_current(installed: bytes, script: str) -> bool:
    return installed.startswith(os.fsencode(script)) and pyz.sources_in(installed) == pyz.own_sources()


def launcher(python: Path) -> str:
    """The script at the top of the copy. It runs the copy with that Python, or with another once that one is gone."""
    version_folder = python.parent.parent
    # pyenv, uv, mise and Homebrew keep each version in a folder of its own, so its successor will be beside it.
    is_versioned = re.search(r"\d\.\d", version_folder.name)
    successors = [f"{shlex.quote(str(version_folder.parent))}/*3.*/bin/python3"] if is_versioned else []
    return _LAUNCHER.format(python=shlex.quote(str(python)), others=" ".join([*_USUAL_PYTHONS, *successors]))
