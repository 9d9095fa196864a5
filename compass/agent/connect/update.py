"""`compass-agent update`: replaces the installed copy, hooks and skill with those of the server's version."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

from compass.agent import AgentError, harnesses, identity, pyz, state
from compass.agent.connect import file_changes, program, short_path
from compass.agent.connect.connection import connected_harnesses
from compass.agent.connect.settings_files import SettingsFiles
from compass.agent.server import Server


def run(local: bool) -> int:
    if not state.read()["connections"]:
        raise AgentError("Nothing is connected on this machine, so there is nothing to update.")
    if local:
        _install_this_version()
        return 0
    return _install_the_servers_version(_server_url())


def _server_url() -> str:
    """Only an address that the person has connected to. `COMPASS_URL` does not choose whose code gets installed."""
    saved = state.read()
    seat = identity.from_folder(Path.cwd().resolve(), saved)
    urls = [seat.url] if seat else sorted({connection["url"] for connection in saved["connections"].values()})
    if len(urls) > 1:
        raise AgentError(f"This machine is connected to {' and '.join(urls)}. Run it in a folder connected to one.")
    return urls[0]


def _install_the_servers_version(url: str) -> int:
    """Only that version knows which hooks it needs, so it installs itself. Every version must keep `update --local`."""
    built = Server(url, "").download(pyz.ROUTE)
    if "__main__.py" not in pyz.sources_in(built):
        raise AgentError(f"{url}{pyz.ROUTE} is not compass-agent. Nothing was changed.")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "compass-agent.pyz")
        file.write_bytes(built)
        done = subprocess.run([sys.executable, "-IS", file, "update", "--local"], stderr=subprocess.PIPE, text=True)
    if "invalid choice: 'update'" in done.stderr:
        raise AgentError(f"{url} runs an older Compass than this command. Upgrade the server first.")
    sys.stderr.write(done.stderr)
    return done.returncode


def _install_this_version() -> None:
    next_steps = []
    with file_changes.editing() as (saved, files):
        done = [f"Updated {short_path(program.path())}"] if program.install(files) else []
        settings = SettingsFiles(saved["receipts"], files)
        for name in sorted(connected_harnesses(saved)):
            if name not in harnesses.NAMES:
                raise AgentError(f"That version does not know {name}, which is connected. Nothing was changed.")
            if edited := settings.refresh(name):
                done += [f"Updated {edit.what} in {short_path(edit.path)}" for edit in edited]
                next_steps.append(f"Next: {harnesses.get(name).next_step}")
    print("\n".join([*done, *next_steps] or ["Already up to date."]))
