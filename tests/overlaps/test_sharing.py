"""`connect --share files`, with the real command, its hooks and a real server."""

import json

from boards.models import ChangedPath
from tests.agent.relay import NONSENSE
from tests.overlaps.reports import listed
from tests.support.clients import eventually

ROUTE = "me/changed-files"


def test_only_relative_paths_leave_the_machine_and_only_while_files_are_shared(
    api, user, machine, relay, enrolment_key
):
    machine.git("remote", "set-url", "origin", "https://ann:PASSWORD@github.com/acme/api.git")
    one, two = machine.worktree("one"), machine.worktree("two")
    machine.shell("mkdir src; echo CONTENT > src/app.py; git add -A; git commit -qm SUBJECT", cwd=one)
    machine.shell("mkdir src; echo CONTENT > src/app.py", cwd=two)
    machine.connect("claude", relay.url, enrolment_key, "--share", "steps,approvals")
    machine.command = [str(machine.installed)]
    machine.hook("claude", "SessionStart", cwd=one)
    machine.run("files", "claude", stdin=json.dumps({"cwd": str(one), "afresh": True}))
    assert (relay.sent(ROUTE), "app.py" in repr(relay.requests)) == ([], False)

    machine.connect("claude", relay.url, enrolment_key, "--share", "files")
    machine.hook("claude", "Stop", cwd=one)
    machine.hook("claude", "PostToolUse", cwd=two, session_id="s2", tool_name="Edit")

    assert eventually(lambda: listed(api(user))) == [("one", "two", ["src/app.py"])]
    assert "@two has changed files in acme/api" in str(machine.hook("claude", "UserPromptSubmit", cwd=one))
    status = machine.run("status", cwd=one).stdout
    assert "Overlap @two has also changed src/app.py\n" in status
    assert "Files   1 changed in acme/api, as sent " in status
    assert "app.py" in (everything := repr(relay.requests))
    assert [each for each in ("CONTENT", "SUBJECT", "PASSWORD", str(machine.root)) if each in everything] == []

    machine.run("files", "claude", stdin=json.dumps({"cwd": str(one), "afresh": False}))
    assert len(relay.sent(ROUTE)) == 2
    assert "Warning" not in machine.connect("claude", relay.url, enrolment_key, "--share", "none")
    assert (listed(api(user)), ChangedPath.objects.count()) == ([], 0)


def test_no_hook_waits_for_the_paths_and_status_says_when_they_were_not_taken(machine, relay, agent):
    machine.connect("claude", relay.url, agent.token, "--share", "files")
    machine.shell("touch app.py")
    relay.faults[ROUTE] = relay.hang

    assert machine.hook("claude", "SessionStart")
    eventually(lambda: relay.sent(ROUTE))
    looked = machine.snapshot()
    machine.hook("claude", "PostToolUse", tool_name="Edit")
    assert [file for file, state in looked.items() if "looked" in file.name and machine.snapshot()[file] == state]

    relay.faults[ROUTE] = NONSENSE
    relay.closing.set()
    assert eventually(lambda: "Files   not sent: " in machine.run("status").stdout)

    del relay.faults[ROUTE]
    machine.hook("claude", "Stop")
    assert eventually(lambda: "Files   1 changed" in machine.run("status").stdout)
    machine.run("disconnect", "claude")
    assert ChangedPath.objects.count() == 0
