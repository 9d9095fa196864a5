"""An agent whose hooks wait on prompts, and its owner, who decides them."""

import secrets
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

from compass.agent import prompts
from tests.chaos.caller import PATIENCE_SECONDS, together
from tests.chaos.history import Change

STATES = {"allow": "allowed", "deny": "denied"}
COMMANDS = ("make deploy", "make clean")
"""They recur, so that an approval of the same words is on record for each prompt that must not get one."""

MISHAPS = ("undecided", "contested", "answered in the terminal", "hook killed")


@dataclass
class Prompt:
    tool: str
    """Unique, since history keeps nothing else of a prompt."""
    content: dict
    plan: str
    key: str = field(default_factory=partial(secrets.token_hex, 16))
    id: int | None = None
    acknowledged: list = field(default_factory=list)
    in_doubt: list = field(default_factory=list)
    heard: str | None = None
    state: str | None = None
    shown: threading.Event = field(default_factory=threading.Event)
    owner_done: threading.Event = field(default_factory=threading.Event)


class Approver:
    """Each step has three prompts open at once: one to allow, one to deny, and one that meets a mishap."""

    def __init__(self, agent, owner):
        self.agent, self.owner, self.prompts, self.history, self.steps = agent, owner, [], [], 0
        self.handles = [agent.handle]

    def step(self):
        plans = ["allow", "deny", MISHAPS[self.steps % len(MISHAPS)]]
        self.agent.chance.shuffle(plans)
        batch = [self._new_prompt(plan) for plan in plans]
        together(partial(self._decide_all, batch), *(partial(self._run_hook, prompt) for prompt in batch))
        for prompt in batch:
            self._settle(prompt)
        self.steps += 1

    def check(self, cluster):
        rows = cluster.sql("SELECT tool, state, used FROM approvals_approval ORDER BY id")
        assert sorted(rows) == sorted((each.tool, each.state, each.heard in STATES.values()) for each in self.prompts)

    def tally(self):
        return Counter(f"prompts {prompt.state}" for prompt in self.prompts)

    def _new_prompt(self, plan):
        content = {"kind": "command", "text": self.agent.chance.choice(COMMANDS)}
        self.prompts.append(Prompt(f"Tool{len(self.prompts)}", content, plan))
        return self.prompts[-1]

    def _run_hook(self, prompt):
        opening = {"key": prompt.key, "tool": prompt.tool, "dialog": "shown", "content": prompt.content}
        assert self.agent("POST", "prompts/open", opening, twice=prompt.plan == "deny")["state"] == "open"
        leaves = {"answered in the terminal": prompt.shown, "hook killed": prompt.shown, "undecided": prompt.owner_done}
        while prompt.heard is None and not (prompt.plan in leaves and leaves[prompt.plan].is_set()):
            was_decided = prompt.owner_done.is_set()
            self._wait(prompt, 1 if prompt.plan in leaves else 5)
            assert prompt.heard or prompt.plan in leaves or not was_decided, f"The decision never came: {prompt}"
        if prompt.plan == "hook killed":
            prompt.owner_done.wait()
            self._wait(prompt, 0)  # With nobody waiting, the decision must still be there.
            assert prompt.heard or not prompt.acknowledged, prompt
        elif heard := prompt.heard:
            self._wait(prompt, 0)  # As if the reply had been lost.
            assert prompt.heard == heard, prompt
        self.agent("POST", "prompts/close", {"key": prompt.key, "used": prompt.heard is not None})

    def _wait(self, prompt, seconds):
        outcome = self.agent("POST", "prompts/wait", {"key": prompt.key, "seconds": seconds})
        prompt.heard = None if outcome["state"] == "open" else outcome["state"]
        if prompt.heard:
            message = f"Not {prompt.tool}" if prompt.heard == "denied" else ""
            assert (outcome["digest"], outcome["message"]) == (prompts.digest(prompt.content), message), prompt

    def _decide_all(self, batch):
        try:
            self._find_in_the_inbox(batch)
            together(*(partial(self._decide, prompt) for prompt in batch))
        finally:
            for prompt in batch:
                prompt.shown.set(), prompt.owner_done.set()

    def _find_in_the_inbox(self, batch):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while unseen := {prompt.tool: prompt for prompt in batch if prompt.id is None}:
            assert time.monotonic() < deadline, f"Never in the inbox: {unseen}"
            time.sleep(0.2)
            listed = {item["approval_id"] for item in self.owner("GET", "inbox")["results"]}
            for number in listed - {None, *(prompt.id for prompt in self.prompts)}:
                shown = self.owner("GET", f"approvals/{number}")
                assert shown["text"] == unseen[shown["tool"]].content["text"]
                unseen[shown["tool"]].id = number

    def _decide(self, prompt):
        prompt.shown.set()
        path = f"approvals/{prompt.id}/decide"
        if prompt.plan == "undecided":
            self.agent("POST", path, {"decision": "allow"}, expect=[403])
            another = prompts.digest(prompt.content | {"text": "ls"})
            self.owner("POST", path, {"decision": "allow", "digest": another}, expect=[409])
        elif prompt.plan == "contested":
            together(*(partial(self._send, prompt, decision) for decision in STATES))
        else:
            self._send(prompt, "deny" if prompt.plan == "deny" else "allow")
        prompt.owner_done.set()

    def _send(self, prompt, decision):
        """A prompt reads as closed while an outage keeps its hook silent, and opens again when the hook is back."""
        body = {"decision": decision, "message": f"Not {prompt.tool}" if decision == "deny" else ""}
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            answer = self.owner.send("POST", f"approvals/{prompt.id}/decide", body)
            assert answer.status in (200, 409), answer
            if answer.status == 200 or answer.in_doubt:
                (prompt.acknowledged if answer.status == 200 else prompt.in_doubt).append(STATES[decision])
            hook_is_gone = prompt.plan in ("answered in the terminal", "hook killed")
            if answer.status == 200 or hook_is_gone or "no longer waiting" not in answer.body["detail"]:
                return
            assert time.monotonic() < deadline, f"It never opened again: {prompt}"
            time.sleep(1)

    def _settle(self, prompt):
        if prompt.plan == "undecided":
            self.owner("POST", f"approvals/{prompt.id}/decide", {"decision": "allow"}, expect=[409])
        prompt.state = self.owner("GET", f"approvals/{prompt.id}")["state"]
        assert prompt.acknowledged in ([], [prompt.state]), f"A decision was lost, or two were taken: {prompt}"
        assert prompt.state in ("closed", *prompt.acknowledged, *prompt.in_doubt), f"Nobody decided that: {prompt}"
        assert prompt.heard in (None, prompt.state), f"The hook was told something else: {prompt}"
        if prompt.state != "closed":
            self.history.append(Change("approval_decided", self.agent.handle, prompt.tool, prompt.state))
