"""Reports the conversations of a harness whose process has died, and so could not say that they ended.

The hook notes which process runs each conversation, and removes the note at its end. The bridge, whose parent is that
process, leaves a shell waiting on a pipe. However the bridge ends, the pipe closes and the shell runs `watch`.
"""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from compass.agent import AgentError, conversations, harnesses, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXIT_SECONDS = 10  # A harness closes its bridge a moment before it exits, but may also close it and go on.
POLL_SECONDS = 0.5


def note_start(harness: str, session_id: str, folder: Path) -> None:
    """A harness runs its hook either directly or through a shell."""
    ancestors = [os.getppid(), _parent_of(os.getppid())]
    running = {"harness": harness, "session_id": session_id, "cwd": str(folder), "host": os.uname().nodename}
    state.leave_note(state.running_note(session_id), json.dumps({**running, "ancestors": ancestors}))


def watch_parent() -> None:
    """Leaves the shell behind, in a session of its own so that it outlives a signal to the harness's whole group."""
    import subprocess

    reading, _kept_open = os.pipe()
    watcher = [sys.executable, "-E", os.path.abspath(sys.argv[0]), "watch", str(os.getppid())]  # noqa: PTH100
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.Popen(
        ["/bin/sh", "-c", 'read _; exec "$@"', "sh", *watcher], stdin=reading, cwd="/", start_new_session=True, **quiet
    )
    os.close(reading)


def watch(pid: int) -> None:
    give_up_at = time.monotonic() + EXIT_SECONDS
    while _conversations_of(pid) and time.monotonic() < give_up_at:
        has_died = _parent_of(pid) is None
        time.sleep(POLL_SECONDS)  # Also after its death, since its last hook may still be starting.
        if has_died:
            for running in _conversations_of(pid):
                _report(running)


def _report(running: dict[str, Any]) -> None:
    seat = conversations.seat(harnesses.get(running["harness"]), running)
    conversations.forget(running)
    if seat and seat.login():
        with suppress(AgentError):  # The server then finds the conversation silent.
            report = {"hook_event_name": "died", "session_id": running["session_id"], "died": True}
            seat.server().post(f"hooks/{running['harness']}", report)
        if "usage" in seat.shared:
            from compass.agent.usage import collector

            collector.collect(seat, running["harness"], {**running, "at": time.time(), "moment": "end"})


def _conversations_of(pid: int) -> list[dict[str, Any]]:
    pattern, found = state.running_note(""), []
    for note in pattern.parent.glob(f"{pattern.name}*"):
        with suppress(FileNotFoundError):
            found.append(json.loads(note.read_bytes()))
    # Containers may share a home, and each numbers its processes afresh.
    return [each for each in found if pid in each["ancestors"] and each["host"] == os.uname().nodename]


def _parent_of(pid: int) -> int | None:
    """None for a process that has ended, even if its own parent has yet to collect it."""
    if sys.platform == "linux":  # Where a container often has no `ps`.
        try:
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        except OSError:
            return None
    else:
        import subprocess

        fields = subprocess.run(["ps", "-o", "state=,ppid=", "-p", str(pid)], capture_output=True).stdout.split()
    return int(fields[1]) if fields and not fields[0].startswith(b"Z") else None
