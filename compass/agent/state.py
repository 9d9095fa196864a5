"""What `compass-agent` keeps between runs, in a private folder of the user's."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from compass.agent import AgentError

_NOTES_KEPT_SECONDS = 30 * 24 * 3600

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    class Fate(TypedDict, total=False):
        stamp: str  # Of the worktree in which the agent was enrolled.
        removed_at: float  # When Compass was told that its folder had gone.

    class Login(Fate):
        handle: str
        token: str

    class Choices(TypedDict, total=False):
        share: list[str]  # Of `sharing.CHOICES`.

    class Connection(Choices, Login):
        url: str
        enrols: bool  # The token is an enrolment key, and the handle is that of its user.
        tenant: str
        harnesses: list[str]
        agents: dict[str, dict[str, Login]]  # By folder, then by COMPASS_AGENT.

    class State(TypedDict):
        connections: dict[str, Connection]  # By a repository's git folder, or by a plain folder.
        receipts: dict[str, Any]  # By path or harness: what `disconnect` needs to put things back as they were.


def folder() -> Path:
    # Not $XDG_CONFIG_HOME: Codex passes it to hooks but not to MCP servers, and both must find the same agent.
    return Path.home() / ".compass-agent"


def file() -> Path:
    return folder() / "state.json"


def read() -> State:
    try:
        state: State = json.loads(file().read_bytes())
    except FileNotFoundError:
        return {"connections": {}, "receipts": {}}
    except ValueError as error:
        raise _damaged(str(error)) from error
    if not (isinstance(state, dict) and {"connections", "receipts"} <= state.keys()):
        raise _damaged("it lacks `connections` or `receipts`")
    return state


def _damaged(reason: str) -> AgentError:
    return AgentError(f"{file()} is damaged ({reason}). Delete it and connect again.")


@contextmanager
def editing() -> Iterator[State]:
    """Yields the state under a lock, and saves it unless the block fails."""
    with (_created() / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        state = read()
        yield state
        save(state)


def save(state: State) -> None:
    """Only inside `editing`, which holds the lock."""
    if state != read():
        replace(file(), json.dumps(state, indent=2).encode(), mode=0o600)


def note(kind: str, subject: str) -> Path:
    """A scratch file through which runs of this command tell each other something about a subject."""
    return folder() / "notes" / f"{kind}-{quote(subject, safe='')[:200]}"


def waiter_note(session_id: str) -> Path:
    """Holds the process id of the one `wait` that may wake this conversation."""
    return note("waiter", session_id)


def prompts_note(session_id: str) -> Path:
    """Lists the conversation's prompts that wait in the inbox."""
    return note("prompts", session_id)


def running_note(session_id: str) -> Path:
    """Says which process runs this conversation, until it ends."""
    return note("running", session_id)


def leave_note(file: Path, text: str) -> None:
    _notes_folder()
    replace(file, text.encode(), mode=0o600)


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Keeps other runs of this command out of the same block."""
    with (_notes_folder() / f"{name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def forget_old_notes() -> None:
    """Deletes the notes of conversations that were never resumed, and of tool calls that were never made."""
    for file in _notes_folder().iterdir():
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > _NOTES_KEPT_SECONDS:
                file.unlink()


def _notes_folder() -> Path:
    notes = _created() / "notes"
    notes.mkdir(exist_ok=True)
    return notes


def replace(file: Path, content: bytes, *, mode: int) -> None:
    """Writes a file so that no reader ever finds half of it."""
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
            stream.write(content)
        draft.chmod(mode)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _created() -> Path:
    folder().mkdir(mode=0o700, exist_ok=True)
    ignore = folder() / ".gitignore"
    if not ignore.exists():
        ignore.write_text("*\n")  # Some people keep their whole home folder in git.
    return folder()
