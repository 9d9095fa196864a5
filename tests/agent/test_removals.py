import json
import os
import signal
import subprocess
import sys
import time

from compass.agent import removals, state
from tests.factories import AgentFactory, write_board
from tests.forge.factories import grant, pull_request
from tests.support.clients import eventually


def greeting(machine, folder):
    return machine.hook("codex", "SessionStart", cwd=folder)["hookSpecificOutput"]["additionalContext"]


def test_the_life_of_a_worktree(machine, server, enrolment_key, api, tenant, user):
    def dormant():
        return [entry["handle"] for entry in api(user).get("roster", dormant=True)["results"]]

    machine.connect("codex", server.url, enrolment_key)
    locks = machine.worktree("locks")
    assert "You are @locks." in greeting(machine, locks)

    # The release stamped no worktree.
    file = machine.home / ".compass-agent/state.json"
    saved = json.loads(file.read_text())
    del saved["connections"][str(machine.project / ".git")]["agents"][str(locks)][""]["stamp"]
    file.write_text(json.dumps(saved))
    (machine.project / ".git/worktrees/locks/compass-worktree").unlink()
    assert "You are @locks." in greeting(machine, locks)

    machine.git("worktree", "remove", locks), machine.worktree("locks", "again")
    assert "You are @locks-2." in greeting(machine, locks)
    assert dormant() == ["locks"]

    grant(user), pull_request(tenant, owner=user.agents.get(handle="locks-2"))
    machine.git("worktree", "remove", locks)
    greeting(machine, machine.project)
    assert dormant() == ["locks", "locks-2"]
    assert [(item["kind"], item["agent"]) for item in api(user).get("inbox")["results"]] == [("review", "locks-2")]

    api(user).patch("agents/api", {"retired": True})
    for said in (greeting(machine, machine.project), machine.run("status").stderr):
        assert "@api is retired" in said
        assert "here again. The folder then gets a new agent." in said


def test_a_removal_is_reported_once_and_forgotten_after_a_day(machine, on_the_machine, server, user, time_machine):
    tokens = {each: AgentFactory(owner=user, handle=each).token for each in ("api", "removed", "repo", "by-token")}

    def connection(handle, *folders):
        agents = {str(folder): {"": {"handle": folder.name, "token": tokens[folder.name]}} for folder in folders}
        return {
            "url": server.url,
            "handle": handle,
            "token": tokens.get(handle),
            "enrols": bool(folders),
            "agents": agents,
        }

    with state.editing() as saved:
        saved["connections"] = {
            str(machine.project / ".git"): connection("ada", machine.project, machine.root / "removed"),
            str(machine.root / "unmounted/repo/.git"): connection("ada", machine.root / "unmounted/repo"),
            str(machine.root / "by-token"): connection("by-token"),
        }

    assert removals.look("http://other") == []
    assert (removals.look(server.url), removals.look(server.url)) == (["removed", "by-token"], [])
    time_machine.move_to(time.time() + removals.KEPT_SECONDS + 1)
    removals.look(server.url)
    assert user.agents.exclude(dormant_since=None).count() == 2
    assert [len(each["agents"]) for each in state.read()["connections"].values()] == [1, 1, 0]


HARNESS = """
import subprocess, sys, time
subprocess.run(["/bin/sh", "-c", '"$0" hook codex; true', sys.argv[1]])
bridge = subprocess.Popen([sys.argv[1], "mcp"], stdin=subprocess.PIPE)
print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=open(bridge.stdin.fileno(), "w", closefd=False), flush=True)
time.sleep(60)
"""


def test_a_harness_killed_with_its_whole_group_is_reported(machine, server, agent, api, user):
    machine.connect("codex", server.url, agent.token)
    write_board(agent, tasks=[{"key": "a", "title": "Row locks"}])
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    command = [sys.executable, "-c", HARNESS, *machine.command]
    with subprocess.Popen(command, cwd=machine.project, env=machine.env, **options) as harness:
        json.dump({"hook_event_name": "SessionStart", "session_id": "s1"}, harness.stdin)
        harness.stdin.close()
        harness.stdout.readline(), harness.stdout.readline()
        os.killpg(harness.pid, signal.SIGKILL)

        (item,) = eventually(lambda: api(user).get("inbox")["results"])
    assert (item["title"], item["resume_command"]) == ("Its process died", "codex resume s1")
