"""The data and the calls that every measurement shares."""

import http.client
import json
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

TASKS_EACH = 10
RARE_WORD = "quokka"
"""In the titles of 20 tasks, whatever the size."""

_SUBJECTS = ["importer", "session", "ledger", "mailer", "scheduler", "gateway", "renderer"]


def title(task):
    return f"Rework the {_SUBJECTS[task % 7]}, part {task}" + f" {RARE_WORD}" * (
        task < 2000 and task % 100 == task // 100
    )


def note(task):
    return f"The {_SUBJECTS[task * 3 % 7]} drops its last batch on shutdown. Reproduced; step {task} is the fix."


class Client:
    """A kept-alive connection for each thread. Times include decoding the reply."""

    def __init__(self, port):
        self.port, self._local = port, threading.local()

    def raw(self, method, path, body=None, **headers):
        if time.monotonic() - getattr(self._local, "last_used", -9) > 2:
            self._local.connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        self._local.connection.request(method, path, body and json.dumps(body).encode(), headers)
        response = self._local.connection.getresponse()
        content, self._local.last_used = response.read(), time.monotonic()
        assert response.status < 300, (path, response.status, content[:300])
        return content

    def json(self, method, path, body=None, token=None):
        return json.loads(self.raw(method, path, body, **({"Authorization": f"Bearer {token}"} if token else {})))


class Compass(Client):
    """Task `n` is on the board of agent `n % size`."""

    def __init__(self, port, seeded):
        super().__init__(port)
        self.user, self.agents, self.cookie = seeded["user"], seeded["agents"], seeded["cookie"]

    def read(self, path):
        return self.json("GET", f"/api/v1/{path}", token=self.user)

    def agent_of(self, task):
        return self.agents[task % len(self.agents)]

    def patch(self, task, text="Next step."):
        return self.json(
            "PATCH", "/api/v1/boards/me", {"tasks": [{"key": f"t{task}", "note": text}]}, self.agent_of(task)
        )

    def tool(self, task, name, arguments):
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        assert not self.json("POST", "/mcp", message, self.agent_of(task))["result"].get("isError")

    def mcp_update(self, task):
        self.tool(task, "compass_update_board", {"tasks": [{"key": f"t{task}", "note": "Next step."}]})

    def hook(self, task):
        event = {"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "Bash", "tool_use_id": str(task)}
        self.json("POST", "/api/v1/hooks/claude", event, self.agent_of(task))

    def board(self, agent):
        assert len(self.read(f"boards/agent{agent % len(self.agents)}")["tasks"]) == TASKS_EACH

    def roster(self, _=None):
        assert len(self.read("roster?limit=5000")["results"]) == len(self.agents)

    def all_tasks(self, _=None):
        count, cursor = 0, ""
        while cursor is not None:
            page = self.read(f"boards?limit=100&cursor={cursor}")
            count, cursor = count + sum(len(board["tasks"]) for board in page["results"]), page["next"]
        assert count == TASKS_EACH * len(self.agents)

    def search(self, _=None):
        assert sum(len(board["matched_task_keys"]) for board in self.read(f"boards?query={RARE_WORD}")["results"]) == 20

    def inbox(self, _=None):
        assert self.read("inbox")["results"]

    def roster_page(self, _=None):
        assert len(self.read("roster?limit=100")["results"]) == 100

    def inbox_page(self, _=None):
        assert len(self.read("inbox?limit=50")["results"]) == 50

    def page(self, path):
        return self.raw("GET", path, Cookie=f"compass_session={self.cookie}")


@dataclass
class Times:
    samples: list[float]
    """In milliseconds."""

    @property
    def median(self):
        return statistics.median(self.samples)

    def __str__(self):
        slowest = sorted(self.samples)[int(len(self.samples) * 0.99)]
        return f"{self.median:8.1f} {slowest:8.1f} {1000 / statistics.mean(self.samples):8.0f}"


def milliseconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - start) * 1000


def in_turns(calls, samples):
    """Alternates between the calls, so that they meet the same machine. A first tenth of warm-up is not counted."""
    rounds = [[milliseconds(call, number) for call in calls] for number in range(samples + samples // 10)]
    return [Times(list(column)) for column in zip(*rounds[-samples:], strict=True)]


def writes_a_second(patch, tasks):
    with ThreadPoolExecutor(8) as pool:
        return len(tasks) * 1000 / milliseconds(lambda: list(pool.map(patch, tasks)))


def row(name, times, remark=""):
    print(f"{name:<32}{' |'.join(map(str, times))}  {remark}", flush=True)
