"""`compass-agent files NAME`: sends a worktree's changed paths. The hook leaves it running."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from compass.agent import AgentError, identity, state
from compass.agent.files import report
from compass.agent.files.changes import digest
from compass.agent.server import Refused, Server, Unavailable
from compass.agent.worktree import Worktree

if TYPE_CHECKING:
    from compass.agent.identity import Seat
    from compass.agent.state import Connection, Login

ROUTE = "/api/v1/me/changed-files"
RESEND_SECONDS = 600  # The server drops an agent's paths when it goes dormant or hands its work over.


def run(harness: str) -> None:
    """Stdin has `cwd`, and `afresh` at the start of a conversation."""
    event = json.loads(sys.stdin.buffer.read())
    os.nice(5)
    if seat := identity.find(Path(event["cwd"])):
        send(seat, afresh=event["afresh"])


def send(seat: Seat, *, afresh: bool = False) -> None:
    """Sends the paths unless the server has them. A failure is left for `status` to show."""
    login, worktree = seat.login(), _worktree(seat)
    if "files" not in seat.shared or login is None or worktree is None:
        return
    note = _note(login)
    with state.locked(note.name):  # Or an earlier look could arrive after a later one.
        last = _read(note)
        try:
            body, caveats = report.build(worktree)
            sent = digest(json.dumps(body))
            if afresh or sent != last.get("sent") or not 0 <= time.time() - last["at"] < RESEND_SECONDS:
                taken = seat.server().request("PUT", ROUTE, body, timeout=60)
                last = {"sent": sent, "at": time.time(), "taken": taken, "caveats": caveats}
            last.pop("failure", None)
        except Exception as error:
            # The server may have taken a request that failed here, so the next one goes even if it is like the last.
            last |= {"sent": None, "failure": str(error) if isinstance(error, AgentError) else repr(error)}
        state.leave_note(note, json.dumps(last))


def withdraw(connection: Connection) -> None:
    """Has the server delete the paths that this connection's agents have sent."""
    enrolled = [login for logins in connection["agents"].values() for login in logins.values()]
    for login in enrolled if connection["enrols"] else [connection]:
        if (note := _note(login)).exists():
            note.unlink()
            try:
                Server(connection["url"], login["token"]).request("DELETE", ROUTE, None)
            except Refused:
                continue  # A retired agent's are gone already.
            except Unavailable as error:
                print(f"Warning: the server keeps the paths that were sent until they expire. {error}")
                return


def describe(seat: Seat) -> Iterator[tuple[str, float | None]]:
    """The lines of `status`, each with the time that it speaks of, if any."""
    login, worktree = seat.login(), _worktree(seat)
    if worktree is None:
        yield "none are sent, because this folder is not in a git worktree of its own", None
        return
    last = _read(_note(login)) if login else {}
    if taken := last.get("taken"):
        yield f"{taken['path_count']:,} changed in {taken['repo'] or 'this repository'}, as sent", last["at"]
        yield from ((caveat, None) for caveat in last["caveats"])
        if not taken["granted"]:
            yield f"this agent has no grant on {taken['repo']}, so it is told of no overlap there", None
    if "failure" in last:
        yield f"not sent: {last['failure']}", None
    elif not taken:
        yield "none have been sent yet. The next conversation here sends them", None


def _worktree(seat: Seat) -> Worktree | None:
    """Never the one around a removed worktree, nor the home folder, which some people keep in git."""
    worktree = Worktree.around(seat.folder) if seat.folder.exists() else None
    return None if worktree and seat.folder != worktree.root == Path.home().resolve() else worktree


def _note(login: Login) -> Path:
    """Says what the agent last sent, and how that went."""
    return state.note("files", digest(login["token"]))


def _read(note: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads(note.read_bytes()))
    return {}
