"""`compass-agent approval`, as a harness runs it. A decision is printed only when everything has gone right."""

import json
from contextlib import ExitStack

import pytest

from compass.agent import approval, harnesses, open_prompts, prompts
from compass.agent.harnesses.base import Dialog
from compass.approvals.models import Approval
from tests.agent.loopback import Loopback, Response
from tests.agent.relay import NONSENSE
from tests.support.clients import eventually

ALLOWED = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
BASH = {"tool_name": "Bash", "tool_input": {"command": "make SECRET"}}


@pytest.fixture
def event(machine):
    return {"hook_event_name": "PermissionRequest", "session_id": "s1", "cwd": str(machine.project), **BASH}


@pytest.fixture
def start(machine, event):
    with ExitStack() as stack:

        def start(**fields):
            process = stack.enter_context(machine.start("approval", "claude"))
            stack.callback(process.kill)
            with process.stdin:
                process.stdin.write(json.dumps(event | fields))
            return process

        yield start


def printed(process):
    assert (process.wait(30), process.stderr.read()) == (0, "")
    return json.loads(process.stdout.read() or "null")


def test_a_day_of_prompts(machine, relay, agent, decider, start):
    machine.connect("claude", relay.url, agent.token, "--share", "steps")
    relay.requests.clear()
    assert (printed(start()), relay.requests) == (None, [])

    assert "I am away" in machine.connect("claude", relay.url, agent.token, "--share", "approvals")
    first, together = start(), start(tool_input={"command": "make other"})
    eventually(lambda: len(decider.open_ids()) == 2)
    machine.hook("claude", "PostToolUse", **BASH)  # The terminal has allowed one of the two.
    assert (decider.next_prompt()["text"], printed(first)) == ("make other", None)
    together.stdout.close()  # Its harness was killed.
    assert (together.wait(30), decider.open_ids()) == (0, [])

    killed = start()
    decider.next_prompt()
    killed.kill()
    machine.hook("claude", "UserPromptSubmit")
    assert decider.open_ids() == []

    file = machine.project / "notes"
    file.write_text("old\n")
    writing = start(tool_name="Write", tool_input={"file_path": str(file), "content": "new\n"})
    shown = decider.next_prompt()
    file.write_text("precious\n")
    decider.decide(shown, "allow")
    again = decider.next_prompt()
    assert ("-precious" in again["text"], decider.look(shown)["used"], writing.poll()) == (True, False, None)
    decider.decide(again, "allow")
    assert (printed(writing), decider.look(again)["used"]) == (ALLOWED, True)

    assert "SECRET" not in repr(relay.sent("hooks"))
    assert list(machine.home.glob(".compass-agent/notes/prompts-*")) == []
    assert not Approval.objects.exclude(heard_at=None).exists()


class Answering(Loopback):
    """Takes a prompt, and then gives each wait for it the same response."""

    def answer(self, request):
        if request.path.endswith("/prompts/wait"):
            return self.response
        return Response({"state": "open"})


def test_any_failure_gives_no_decision(machine, event, on_the_machine, monkeypatch):
    def reply(response, **fields):
        server.response = response
        return approval.reply_to(claude, event | fields)

    def outcome(of=event, **fields):
        digest = prompts.digest(claude.describe_prompt(of))
        return Response({"state": "allowed", "digest": digest, "message": "", "answers": []} | fields)

    claude = harnesses.get("claude")
    long = event | {"tool_input": {"command": "x" * prompts.MAX_LENGTH}}
    monkeypatch.setattr(approval.signal, "signal", lambda *_: None)
    monkeypatch.setattr(approval, "POLL_SECONDS", 0)
    monkeypatch.setattr(approval, "OUTAGE_SECONDS", 0.3)
    with Answering() as server:
        connection = {"url": server.url, "token": "t", "handle": "mira", "enrols": False, "share": ["approvals"]}
        saved = {"connections": {str(machine.project): connection}, "receipts": {}}
        machine.save(".compass-agent/state.json", json.dumps(saved))

        assert reply(outcome()) == ALLOWED
        for failure in [
            outcome(state="closed"),
            outcome(state="ALLOWED"),
            outcome(digest=""),
            outcome(of=long),
            outcome(answers=[{"options": [0], "text": ""}]),
            Response({"state": "allowed"}),
            Response(ALLOWED),
            Response({"code": "unauthenticated", "detail": "Revoked."}, 401),
            Response({"code": "internal", "detail": "Failed."}, 500),
        ]:
            assert reply(failure) is None
        assert reply(outcome(of=long), **long) is None  # Whatever the server says, it was not sent whole.
        assert reply(NONSENSE, agent_id="a1") is None  # Its dialog is hidden meanwhile, so it gives up.

        monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
        monkeypatch.setitem(approval.LONGEST_SECONDS, Dialog.NO_TERMINAL, 0.1)
        assert reply(outcome(state="open")) is None


@pytest.mark.parametrize(
    ("subagent", "name", "fields", "closes"),
    [
        (None, "PostToolUse", BASH, True),
        (None, "PostToolUseFailure", BASH, True),
        (None, "PostToolUse", BASH | {"tool_input": {"command": "ls"}}, False),
        (None, "PostToolUse", BASH | {"agent_id": "a1"}, False),
        (None, "Notification", {"notification_type": "permission_prompt"}, False),
        (None, "Stop", {}, True),
        ("a1", "Stop", {}, False),
        ("a1", "UserPromptSubmit", {}, False),
        ("a1", "SubagentStop", {"agent_id": "a2"}, False),
        ("a1", "SubagentStop", {"agent_id": "a1"}, True),
        ("a1", "SessionEnd", {}, True),
    ],
)
def test_an_event_closes_only_the_prompts_that_it_proves_over(tmp_path, monkeypatch, subagent, name, fields, closes):
    monkeypatch.setenv("HOME", str(tmp_path))
    open_prompts.add("key", {"session_id": "s1", "agent_id": subagent, **BASH}, "command")

    closed = open_prompts.closed_by(harnesses.get("claude"), {"session_id": "s1", "hook_event_name": name, **fields})

    assert (closed, list(open_prompts.of("s1"))) == ((["key"], []) if closes else ([], ["key"]))
