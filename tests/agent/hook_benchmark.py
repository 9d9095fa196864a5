"""What Compass costs an agent, in time and in characters: `.venv/bin/python -m tests.agent.hook_benchmark [ROUNDS]`.

It starts its own `compass serve`, and connects in a scratch home.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.agent.machine import Machine
from tests.support.server import Server

UPDATE = {
    "tasks": [{"key": "store", "title": "Board store", "primary_ref": "ENG-12", "note": "Schema done; locking next."}]
}


def show_characters(machine):
    def told(name):
        reply = machine.hook("codex", name)
        return len(reply.get("reason") or reply["hookSpecificOutput"]["additionalContext"])

    sizes = {"start, empty board": told("SessionStart")}
    for _ in range(2):  # The first turn has no nudge.
        machine.hook("codex", "UserPromptSubmit")
    sizes |= {"nudge": told("PostToolUse"), "re-prompt": told("Stop")}
    arguments = json.dumps(UPDATE | {"focus": "store"})
    reply = machine.run("call", "compass_update_board", arguments).stdout.strip()
    sizes["one-task update with its name and reply"] = len(f"compass_update_board{arguments}{reply}")
    sizes["start, one task"] = told("SessionStart")
    for name, size in sizes.items():
        print(f"{size:6} characters  {name}")


def show_times(machine, rounds):
    event = json.dumps({"hook_event_name": "PostToolUse", "session_id": "s1", "tool_name": "Bash"}).encode()
    hook = [machine.installed, "hook", "codex"]
    python = Path(sys.executable).resolve()  # The one that the hook runs on, without a virtual environment's start-up.
    cases = {
        'python -c "import json, http.client"': ([python, "-c", "import json, http.client"], machine.project),
        "hook, with the server's answer": (hook, machine.project),
        "hook, through the virtual environment's script": ([*machine.command, "hook", "codex"], machine.project),
        "hook, in an unconnected folder": (hook, machine.repository("other")),
    }
    samples = {name: [] for name in cases}
    for _ in range(rounds):  # Interleaved, so that other load on the machine falls on each alike.
        for name, (command, folder) in cases.items():
            started = time.perf_counter()
            subprocess.run(command, input=event, cwd=folder, env=machine.env, capture_output=True, check=True)
            samples[name].append(time.perf_counter() - started)
    if "Failed" in (status := machine.run("status").stdout):
        sys.exit(f"Some hooks skipped the server, so the times mean nothing.\n{status}")
    medians = {name: statistics.median(times) for name, times in samples.items()}
    baseline = next(iter(medians.values()))
    for name, median in medians.items():
        print(f"{median * 1000:6.1f} ms  {median / baseline:.2f}x  {name}")


def main(rounds=200):
    with tempfile.TemporaryDirectory(prefix="compass-") as data, tempfile.TemporaryDirectory() as scratch:
        server = Server(data)
        try:
            server.start()
            token = json.loads(server.run("create_agent", "mira", "--owner", "admin", "--json").stdout)["token"]
            machine = Machine(Path(scratch).resolve())
            machine.connect("codex", server.url, token)
            show_characters(machine)
            show_times(machine, int(rounds))
        finally:
            server.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
