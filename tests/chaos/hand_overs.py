"""Agents that pass work round. A piece of work is a task, its pull request, and an open ask about that."""

from collections import Counter
from dataclasses import dataclass
from itertools import permutations

from tests.chaos.caller import together
from tests.chaos.history import Change

MOST_IN_HAND = 3


@dataclass(frozen=True)
class Work:
    key: str
    ref: str
    ask: int


@dataclass
class Order:
    agent: str
    to: str
    tasks: list | None
    by: object
    key: str
    reply: dict | None = None

    def send(self, **options):
        body = {"to": self.to, "tasks": self.tasks}
        return self.by("POST", f"agents/{self.agent}/hand-over", body, key=self.key, **options)

    def moves(self, holders):
        return [work for work, at in holders.items() if at == self.agent and work.key in (self.tasks or [work.key])]

    def said_to_have_moved(self):
        tasks = [task["key"] for task in self.reply["tasks"]]
        return [sorted(each) for each in (tasks, self.reply["pull_requests"], self.reply["asks"])]


class Team:
    def __init__(self, agents, owner, repo):
        self.agents, self.owner, self.repo = {agent.handle: agent for agent in agents}, owner, repo
        self.handles, self.chance = list(self.agents), agents[0].chance
        self.holders, self.finished, self.orders, self.history, self.steps = {}, {}, [], [], 0

    def step(self):
        self._start_work()
        self._hand_over_one_task()
        self._hand_over_in_a_race()
        late = self.chance.choice(self.orders[-6:])
        assert late.send() == late.reply, f"A late retry was taken for a new hand-over: {late}"
        self._require_each_with_its_holder()
        if len(self.holders) == MOST_IN_HAND:
            self._finish_work()
        self.steps += 1

    def check(self, cluster):
        everything = self.holders | self.finished
        holding = "SELECT it.{}, handle FROM {} it JOIN accounts_account a ON a.id = it.{} WHERE ref LIKE '{}#%'"
        rows = cluster.sql(holding.format("ref", "forge_pullrequest", "owner_id", self.repo.full_name))
        assert sorted(rows) == sorted((work.ref, holder) for work, holder in everything.items())
        rows = cluster.sql(holding.format("message_id", "asks_ask", "agent_id", self.repo.full_name))
        assert sorted(rows) == sorted((work.ask, holder) for work, holder in everything.items())
        assert len(self.repo.pull_requests) == len(everything)

    def tally(self):
        moved = sum(change.kind == "task_received" for change in self.history)
        return Counter({"hand-overs": len(self.orders), "tasks handed over": moved})

    def _start_work(self):
        agent, key = self.agents[self.chance.choice(self.handles)], f"work-{self.steps}"
        self.repo.push(key)
        new = {"repo": self.repo.full_name, "title": f"Change for {key}", "head": key}
        ref = agent("POST", "forge/pull-requests", new, key=f"open {key}")["ref"]
        agent("PATCH", "boards/me", {"tasks": [{"key": key, "title": key, "state": "active", "primary_ref": ref}]})
        ask = agent("POST", "asks", {"questions": [{"text": "Like this?"}], "ref": ref}, key=f"ask {key}")["id"]
        self.holders[Work(key, ref, ask)] = agent.handle
        self.history += [
            Change("pull_request_opened", agent.handle, new["title"]),
            Change("task_added", agent.handle, key, "active"),
            Change("ask_posted", agent.handle, ask),
        ]

    def _hand_over_one_task(self):
        work, holder = self.chance.choice(list(self.holders.items()))
        order = self._order(holder, [work.key])
        order.reply = order.send(twice=self.chance.random() < 0.3)
        self._follow([order])

    def _hand_over_in_a_race(self):
        """The second takes from the same agent, or from another, which may be the first one's successor."""
        first = self._order(self.chance.choice(list(self.holders.values())), None)
        orders = [first, self._order(self.chance.choice(self.handles), None)]
        for order, reply in zip(orders, together(*(order.send for order in orders)), strict=True):
            order.reply = reply
        self._follow(orders)

    def _order(self, agent, tasks):
        to = self.chance.choice([handle for handle in self.handles if handle != agent])
        by = self.chance.choice([self.owner, self.agents[agent]])
        self.orders.append(Order(agent, to, tasks, by, f"order {len(self.orders)} to {to}"))
        return self.orders[-1]

    def _follow(self, orders):
        """The replies must be those of the same hand-overs made one after another, in some order."""
        for sequence in permutations(orders):
            holders, changes = dict(self.holders), []
            for order in sequence:
                moved = order.moves(holders)
                parts = [sorted(getattr(work, part) for work in moved) for part in ("key", "ref", "ask")]
                if order.said_to_have_moved() != parts:
                    break
                holders |= dict.fromkeys(moved, order.to)
                changes += [Change("task_handed_over", order.agent, work.key, order.to) for work in moved]
                changes += [Change("task_received", order.to, work.key, order.agent) for work in moved]
            else:
                self.holders = holders
                self.history += changes
                return
        raise AssertionError(f"No order of {orders} explains their replies, starting from {self.holders}")

    def _require_each_with_its_holder(self):
        boards = {handle: self.owner("GET", f"boards/{handle}") for handle in self.handles}
        pull_requests = self.owner.listed(f"pull-requests?repo={self.repo.full_name}&state=open")
        asks = self.owner.listed("asks?state=open")
        found = {
            "key": [(task["key"], handle) for handle, board in boards.items() for task in board["tasks"]],
            "ref": [(each["ref"], each["owner"]) for each in pull_requests],
            "ask": [(each["id"], each["agent"]) for each in asks if each["agent"] in self.agents],
        }
        for part, pairs in found.items():
            expected = sorted((getattr(work, part), holder) for work, holder in self.holders.items())
            assert Counter(pairs) == Counter(expected), f"Found {pairs}, where the hand-overs say {expected}"

    def _finish_work(self):
        """Only their holder may close the pull request and withdraw the ask."""
        work = next(iter(self.holders))
        holder = self.finished[work] = self.holders.pop(work)
        agent = self.agents[holder]
        withdrawn = agent.send("POST", f"asks/{work.ask}/withdraw")
        assert withdrawn.status == 200 or (withdrawn.status == 409 and withdrawn.in_doubt), withdrawn
        agent("PATCH", "forge/pull-request", {"ref": work.ref, "state": "closed"})
        agent("PATCH", "boards/me", {"tasks": [{"key": work.key, "state": "done"}]})
        agent("PATCH", "boards/me", {"remove": [work.key]})
        self.history += [
            Change("ask_withdrawn", holder, work.ask),
            Change("pull_request_closed", holder, f"Change for {work.key}"),
            Change("task_done", holder, work.key, "done"),
            Change("task_removed", holder, work.key, "done"),
        ]
