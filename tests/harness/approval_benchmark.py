"""How long a prompt of the real Claude Code takes each way: `.venv/bin/python -m tests.harness.approval_benchmark`.

It starts its own `compass serve`, and connects in a scratch home.
"""

import json
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from websockets.sync.client import connect

from compass.agent.server import Server as Client
from tests.agent.machine import Machine
from tests.harness.real_clis import Claude
from tests.harness.scripted_model import Call, ScriptedModel
from tests.support.server import Server


def measure(claude, owner, events, rounds):
    called, listed, decided = [], [], []

    def call(number):
        called.append(time.time())
        return Call("Bash", {"command": f"touch {number}"}, group=None)

    with ThreadPoolExecutor() as pool:
        run = pool.submit(claude.converse, *[partial(call, number) for number in range(rounds)], "Done.")
        while len(decided) < rounds:
            events.recv(60)  # As the page does: any event, and then the inbox.
            for item in owner.get("inbox")["results"]:
                if item["approval_id"]:
                    listed.append(time.time())
                    time.sleep(0.5)  # So that the hook is waiting, as it is for a person.
                    decided.append(time.time())
                    owner.post(f"approvals/{item['approval_id']}/decide", {"decision": "allow"})
        run.result()
    ran = [(claude.machine.project / str(number)).stat().st_mtime for number in range(rounds)]
    spans = {"from the model's call to the inbox": (called, listed), "from the decision to the command": (decided, ran)}
    for name, (starts, ends) in spans.items():
        times = [(end - start) * 1000 for start, end in zip(starts, ends, strict=True)]
        print(f"median {statistics.median(times):4.0f} ms, longest {max(times):4.0f} ms  {name}")


def main(rounds=20):
    with ExitStack() as stack:
        data, scratch = (stack.enter_context(tempfile.TemporaryDirectory(prefix="compass-")) for _ in range(2))
        server = Server(data)
        stack.callback(server.stop)
        server.start()
        user = json.loads(server.run("create_user", "ada", "--json").stdout)["token"]
        owner = Client(server.url, user)
        claude = Claude(Machine(Path(scratch).resolve()), stack.enter_context(ScriptedModel()))
        claude.machine.connect(
            "claude", server.url, owner.post("enrolment-keys", None)["token"], "--share", "approvals"
        )
        address, headers = f"{server.url.replace('http', 'ws')}/ws/events", {"Authorization": f"Bearer {user}"}
        events = stack.enter_context(connect(address, additional_headers=headers, proxy=None, max_queue=None))
        measure(claude, owner, events, int(rounds))


if __name__ == "__main__":
    main(*sys.argv[1:])
