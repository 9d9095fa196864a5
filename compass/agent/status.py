"""Answers three questions: who am I, can the server be reached, and have hooks been arriving."""

from __future__ import annotations

import time

from compass.agent import AgentError, identity
from compass.agent.hook import failure_note
from compass.agent.server import Refused, Server

RECENT_SECONDS = 3600


def show() -> None:
    seat = identity.require()
    print(f"Folder  {seat.folder}")
    print(f"Server  {seat.url}")
    if seat.login() is None:
        # Asking must not create an agent.
        key = Server(seat.url, seat.connection["token"]).get("me")
        print(f"Agent   none yet: the first conversation here creates one for @{key['handle']}")
        return

    try:
        me = seat.server().get("me")
    except Refused as error:
        fix = " Run `compass-agent connect` here again." if error.code == "unauthenticated" else ""
        raise AgentError(f"{error}{fix}") from error
    print(f"Agent   @{me['handle']}, owned by @{me['owner']}")
    conversations = seat.server().get("conversations")["results"]
    for conversation in conversations:
        heard = _ago(conversation["silent_seconds"])
        print(f"Hooks   {conversation['harness']}: {conversation['state']}, last heard {heard}")
    if not conversations:
        print("Hooks   none have arrived. Start a new conversation here; in Codex, approve the hooks with /hooks.")

    note = failure_note(seat.url)
    if note.exists() and (age := time.time() - note.stat().st_mtime) < RECENT_SECONDS:
        print(f"Failed  a hook, {_ago(age)}: {note.read_text()}")


def _ago(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return f"{seconds:.0f} s ago"
