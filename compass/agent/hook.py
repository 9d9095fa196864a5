"""Reports one hook event and prints the server's reply. Whatever goes wrong, the agent carries on."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from compass.agent import MARK, AgentError, conversations, harnesses, identity, removals, state
from compass.agent.disclosure import disclose
from compass.agent.harnesses.base import Kind, look_up
from compass.agent.server import Refused, Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from compass.agent.harnesses.base import Harness
    from compass.agent.identity import Seat

DEADLINE_SECONDS = 1.4  # Leaves room for the interpreter to start, on a busy machine, within 2 s.
PAUSE_SECONDS = 15
FILES_EVERY_SECONDS = 30  # Within a turn. The end of one always sends.
_ANSWER = {"reply": dict, "notices": list, "idle": bool}
_MOMENTS = {Kind.START: "start", Kind.STOP: "turn", Kind.INTERRUPTED: "turn", Kind.END: "end"}


def run(harness: str) -> NoReturn:
    call = _Call(harness)
    # Socket time-outs bound neither a name lookup, a reply that trickles in, nor a stdin that stays open.
    worker = threading.Thread(target=call.attempt, daemon=True)
    worker.start()
    worker.join(DEADLINE_SECONDS)
    with suppress(OSError):
        if call.reply({}) and call.url:
            state.leave_note(failure_note(call.url), call.failure or f"{call.url} did not answer in time.")
    # Even if the server is down, since the end of a conversation does not come again.
    for command, event in (("usage", call.usage), ("files", call.files)):
        if event:
            from compass.agent import background

            with suppress(OSError):
                background.start(command, harness, event)
    os._exit(0)


def failure_note(url: str) -> Path:
    """Holds why the last failed hook failed. While it is fresh, hooks skip the network."""
    return state.note("failure", url)


class _Call:
    def __init__(self, harness: str) -> None:
        self.harness = harness
        self.url = ""  # Set while a failure would be that server's.
        self.failure = ""
        self.usage: dict[str, object] = {}  # What the collector is told, if it is to run.
        self.files: dict[str, object] = {}  # So too the sender of changed paths.
        self._replied = False
        self._printing = threading.Lock()

    def reply(self, reply: dict[str, Any]) -> bool:
        """Prints the reply, unless one was printed already."""
        with self._printing:
            if self._replied:
                return False
            self._replied = True
            print(json.dumps(reply), flush=True)
            return True

    def attempt(self) -> None:
        try:
            self._report(json.loads(sys.stdin.buffer.read()))
        except Exception as error:
            self.failure = str(error) if isinstance(error, AgentError) else repr(error)

    def _report(self, event: dict[str, Any]) -> None:
        harness = harnesses.get(self.harness)
        event = harness.normalize(event)
        report = disclose(self.harness, event)
        if harness.ignores(event) or not {"hook_event_name", "session_id"} <= report.keys():
            return
        seat, left = conversations.follow(harness, event)
        if seat is None:
            return
        from compass.agent import branch_cache, steps  # A folder that is not connected need not pay for these.

        kind = look_up(harness.events, report)
        if kind is Kind.START:
            from compass.agent import processes

            processes.note_start(self.harness, event["session_id"], seat.folder)
        elif kind is Kind.END:
            conversations.forget(event)
        elif kind in (Kind.STOP, Kind.INTERRUPTED):
            report |= steps.at_stop(event["session_id"], shared="steps" in seat.shared)
        elif kind is Kind.TOOL_RESULT and report.get("tool_name") in harness.step_tools and "steps" in seat.shared:
            with suppress(LookupError, TypeError):  # A model may send the tool anything, and the event still counts.
                report |= steps.after_change(harness, event)
        if harness.calls_compass(event) and "tool_use_id" in report:
            conversations.announce_call(report["tool_use_id"], seat)
        wakeable = kind is not Kind.INTERRUPTED or harness.wakes_after_interrupt
        if not wakeable:  # Before the report, or an earlier turn's waiter would wake the agent on hearing of it.
            state.waiter_note(event["session_id"]).unlink(missing_ok=True)
        closed_prompts = _closed_prompts(harness, event) if "approvals" in seat.shared else []
        if "usage" in seat.shared and kind in _MOMENTS and not event.get("agent_id"):
            self.usage = {name: event.get(name) for name in ("session_id", "transcript_path", "source")}
            self.usage |= {"cwd": str(seat.folder), "at": time.time(), "moment": _MOMENTS[kind]}
        if "files" in seat.shared and _files_are_due(seat, kind):
            self.files = {"cwd": str(seat.folder), "afresh": kind is Kind.START}
        if _paused(seat.url):
            return
        if all(each.url.startswith("http:") for each in (seat, left) if each):
            # `http.client` does without it, and importing it is a tenth of a hook's time.
            sys.modules["ssl"] = None  # type: ignore[assignment]
        idle = self._send(seat, report | branch_cache.report_fields(seat.folder) | ({"moved": "in"} if left else {}))
        if idle and wakeable and harness.hook_starts_waiter:
            from compass.agent import background

            background.start("wait", self.harness, {"session_id": report["session_id"], "cwd": str(seat.folder)})
        for key in closed_prompts:  # Their own hooks say so too, unless the harness has killed them.
            seat.server().post("prompts/close", {"key": key})
        if left:
            left.server().post(f"hooks/{self.harness}", {**report, "moved": "out"})
        if left or kind in (Kind.START, Kind.STOP, Kind.END):
            removals.look(seat.url, most=removals.MOST_IN_A_HOOK)

    def _send(self, seat: Seat, report: dict[str, Any]) -> bool:
        """Prints the server's reply. Returns whether the conversation has gone idle."""
        self.url = seat.url
        try:
            server = seat.server()
            answer = server.post(f"hooks/{self.harness}", report)
        except Refused as error:
            if error.code != "unavailable":
                self.url = ""  # A prompt refusal slows nobody, and says nothing about the server's other agents.
            if error.code == "unauthenticated":
                self._explain_at_start(report, identity.refusal(seat, error))
            elif error.code == "resource_exhausted" and isinstance(error, identity.NotEnrolled):
                self._explain_at_start(report, error.detail)
            raise
        if not all(isinstance(answer.get(field), kind) for field, kind in _ANSWER.items()):
            raise Unavailable(f"{seat.url} did not answer like Compass.")
        if answer["reply"] and not answer["idle"] and self.usage.get("moment") == "turn":
            self.usage = {}  # The turn goes on, and may yet set the focus.
        if not self.reply(answer["reply"]):
            return False
        if answer["notices"]:
            server.post("notices/confirm", {"notices": answer["notices"]})
        return bool(answer["idle"])

    def _explain_at_start(self, report: dict[str, Any], reason: str) -> None:
        """Its tools will be missing too, and nobody would know why."""
        harness = harnesses.get(self.harness)
        if look_up(harness.events, report) is Kind.START:
            text = f"{MARK} This conversation has no board. Tell your user: {reason}"
            self.reply(harness.reply(report["hook_event_name"], "context", text))


def _closed_prompts(harness: Harness, event: dict[str, Any]) -> list[str]:
    if not state.prompts_note(event["session_id"]).exists():
        return []
    from compass.agent import open_prompts  # Few events find a prompt open, and the rest need not pay for this.

    return open_prompts.closed_by(harness, event)


def _files_are_due(seat: Seat, kind: Kind | None) -> bool:
    """Any tool may have changed a file, and a call of one is far more frequent than a look should be."""
    note = state.note("looked", f"{seat.folder} {seat.name}"[-60:])
    if kind not in _MOMENTS and (kind is not Kind.TOOL_RESULT or _is_fresh(note, FILES_EVERY_SECONDS)):
        return False
    with suppress(OSError):  # A container's home may be read-only.
        state.leave_note(note, "")
        return True
    return False


def _paused(url: str) -> bool:
    return _is_fresh(failure_note(url), PAUSE_SECONDS)


def _is_fresh(note: Path, seconds: float) -> bool:
    return note.exists() and 0 <= time.time() - note.stat().st_mtime < seconds
