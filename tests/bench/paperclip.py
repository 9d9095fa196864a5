"""The same work on Paperclip, the closest self-hosted peer. It is given every advantage: no sign-in, no scheduler."""

import uuid
from concurrent.futures import ThreadPoolExecutor

from tests.bench.work import RARE_WORD, TASKS_EACH, Client, note, title


class Paperclip(Client):
    def __init__(self, port, size):
        super().__init__(port)
        self.base = f"/api/companies/{self.json('POST', '/api/companies', {'name': uuid.uuid4().hex})['id']}"
        self.agents = [self._add_agent(index) for index in range(size)]
        with ThreadPoolExecutor(3) as pool:
            self.tasks = list(pool.map(self._add_task, range(size * TASKS_EACH)))

    def _add_agent(self, index):
        asleep = {"heartbeat": {"enabled": False, "wakeOnDemand": False}}
        agent = {"name": f"agent{index}", "role": "engineer", "adapterType": "process", "runtimeConfig": asleep}
        return self.json("POST", f"{self.base}/agents", agent)["id"]

    def _add_task(self, task):
        assignee = self.agents[task % len(self.agents)]
        issue = {"title": title(task), "description": note(task), "status": "todo", "assigneeAgentId": assignee}
        return self.json("POST", f"{self.base}/issues", issue)["id"]

    def _count(self, path):
        return len(self.json("GET", f"{self.base}/{path}"))

    def patch(self, task):
        self.json("PATCH", f"/api/issues/{self.tasks[task]}", {"description": f"Next step, {uuid.uuid4()}."})

    def board(self, agent):
        assert self._count(f"issues?assigneeAgentId={self.agents[agent % len(self.agents)]}") == TASKS_EACH

    def roster(self, _):
        assert self._count("agents") == len(self.agents)

    def all_tasks(self, _):
        starts = range(0, len(self.tasks), 1000)
        assert sum(self._count(f"issues?limit=1000&offset={start}") for start in starts) == len(self.tasks)

    def search(self, _):
        assert self._count(f"issues?q={RARE_WORD}") == 20
