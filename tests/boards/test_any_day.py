"""Plays random days of a team on the fake GitHub, and checks after every step that nothing has stalled unseen."""

import os
import random
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from unittest import mock

import pytest
from django.utils import timezone

from boards import forge_notices, services, storage
from compass.accounts.models import Account
from compass.comms.models import Notice
from compass.core.tenancy import tenant_scope
from compass.harness.tasks import close_silent_conversations
from compass.inbox import items, selectors
from forge import events
from forge.models import Subscription
from tests.factories import AgentFactory, write_board
from tests.forge.factories import grant
from tests.forge.steps import stored, sweep
from tests.support.tasks import run

DAYS = int(os.environ.get("TEAM_DAYS", "1"))
"""`make chaos` plays more."""
FIRST_DAY = int(os.environ.get("CHAOS_SEED", "1")) * 1000
STEPS = 50 if DAYS == 1 else 120
MOST_OPEN = 3

pytestmark = pytest.mark.slow


@dataclass(eq=False)
class Member:
    agent: Account
    hooks: object
    alive: bool = True
    heard: Counter = field(default_factory=Counter)
    """How often it was given each fact."""


def facts_in(notices):
    """Names each notice by what it tells, in terms that a second notice of the same event would share."""
    for notice in notices:
        if notice.key in ("checks_failed", "conflicts"):
            yield notice.key, notice.ref, stored(notice.ref).head_sha
        elif notice.kind == "wait_cleared" or notice.key == "merged":
            yield notice.key if notice.key == "merged" else "cleared", notice.ref
        elif notice.kind == "waited_on":
            yield "waited on", notice.author, notice.ref
        elif notice.kind == "backlog":
            yield from (("counted", place) for place in notice.text.splitlines()[1:])
        yield from (("said", words) for words in re.findall(r"words-\d+", notice.text))


class Day:
    def __init__(self, request, seed):
        self.tenant, self.user, self.repo, self.api, self.clock, conversation = map(
            request.getfixturevalue, ["tenant", "user", "repo", "api", "time_machine", "conversation"]
        )
        self.chance, self.log = random.Random(seed), []
        self.authors, self.unpolled, self.owed = {}, [], []
        self.briefed = set()
        """What a successor was shown as it took a pull request over, in place of notices."""
        grant(self.user, "acme/*", "write")
        agents = [AgentFactory(owner=self.user, handle="lead")]
        agents += [AgentFactory(owner=self.user, handle=handle, parent="lead") for handle in ("kit", "rex")]
        self.team = [Member(agent, conversation(of=agent)) for agent in agents]
        self.clock.move_to(timezone.now())
        for member in self.team:
            self.take_a_turn(member)
        self.poll()

    def play(self, steps):
        for _ in range(steps):
            self.clock.shift(timedelta(seconds=3))
            step, *arguments = self.chance.choice(list(self.moves()))
            self.log.append(" ".join([step.__name__, *(str(getattr(each, "agent", each)) for each in arguments)]))
            if step(*arguments) == "on the forge" and self.chance.random() < 0.6:
                self.log.append("poll")
                self.poll()
            assert not (problems := list(self.problems())), "\n".join([*problems, *self.log])

    def moves(self):
        pick = self.chance.choice
        alive, dead = ([each for each in self.team if each.alive == wanted] for wanted in (True, False))
        opened = [pr for pr in self.authors if pr.state == "open"]
        if alive:
            member = pick(alive)
            yield from [(self.open, member)] * 2 * (MOST_OPEN - len(opened))
            yield from [(self.take_a_turn, member)] * 2
            yield from [(self.wait_on, member, pick([each for each in self.team if each is not member]))] * 2
            yield from [(self.finish, member), (self.die, member, pick(["exit", "silence"]))]
        if dead:
            yield from [(self.take_a_turn, pick(dead))] * len(dead)
        if dead and alive:
            yield self.hand_over, pick(dead), pick(alive)
        if opened:
            pr = pick(opened)
            yield from [(self.on_the_forge, pr, act) for act in ("fail", "fail", "succeed", "conflict")]
            yield from [(self.say, pr, how) for how in ("changes_requested", "approved", "thread", "comment")]
            yield self.on_the_forge, pr, pick(["merge", "close"])
            if self.authors[pr].alive:
                yield from [(self.on_the_forge, pr, act) for act in ("push", "push", "mark_ready")]

    def open(self, member):
        pr = self.repo.open_pull_request(draft=self.chance.random() < 0.5)
        self.authors[pr] = member
        with tenant_scope(self.tenant.pk):
            services.record_worked_branch(member.agent, "acme/api", pr.head)
        write_board(member.agent, tasks=[{"key": pr.ref, "title": "Work", "refs": [pr.ref]}])
        return "on the forge"

    def on_the_forge(self, pr, act):
        results = {"fail": "failure", "succeed": "success"}
        pr.status("lint", results[act]) if act in results else getattr(pr, act)()
        return "on the forge"

    def say(self, pr, how):
        words, reviewer = f"words-{len(self.log)}", self.chance.choice(["ann", "bob"])
        if how == "comment":
            pr.comment(words, reviewer)
        else:
            pr.add_thread(reviewer, words) if how == "thread" else pr.review(reviewer, how, body=words)
        self.unpolled.append((pr, words))
        return "on the forge"

    def poll(self):
        assert sweep(self.tenant) == []
        self.owed += [(self.authors[pr], pr, words) for pr, words in self.unpolled]
        self.unpolled = []

    def take_a_turn(self, member):
        member.alive = True
        for event in ("UserPromptSubmit", "Stop", "Stop"):
            given = member.hooks.report(event)["notices"]
            member.heard.update(facts_in(Notice.objects.filter(pk__in=given)))
            member.hooks.client.post("notices/confirm", {"notices": given})

    def wait_on(self, member, other):
        theirs = [pr.ref for pr, author in self.authors.items() if author is other and pr.state == "open"]
        entry = {"on": "agent", "agent": other.agent.handle, "ref": self.chance.choice([*theirs, *theirs, ""])}
        write_board(member.agent, tasks=[{"key": "next", "title": "Next", "state": "waiting", "waiting": [entry]}])
        if storage.load(member.agent.pk).model_copy(update={"focus": "next"}).focus_task.waiting[0].cleared_at:
            self.briefed.add((member, "cleared", entry["ref"]))  # By the reply to the patch.

    def finish(self, member):
        if tasks := storage.load(member.agent.pk).tasks:
            task = self.chance.choice(tasks)
            change = {"remove": [task.key]} if task.waiting else {"tasks": [{"key": task.key, "state": "done"}]}
            write_board(member.agent, **change)

    def die(self, member, how):
        self.take_a_turn(member)
        member.hooks.report("PreToolUse")
        member.alive = False
        if how == "exit":
            member.hooks.report("SessionEnd", reason="other")
            return
        self.clock.shift(timedelta(minutes=61))
        for other in self.team:
            if other.alive:
                other.hooks.report("PreToolUse")
        run(close_silent_conversations, self.tenant.pk)

    def hand_over(self, member, successor):
        self.poll()
        self.api(self.user).post(f"agents/{member.agent}/hand-over", {"to": successor.agent.handle})
        for pr, author in self.authors.items():
            if author is member and pr.state == "open":
                self.authors[pr] = successor
                self.briefed |= {(successor, key, pr.ref, pr.head_sha) for key in ("checks_failed", "conflicts")}
        self.owed = [each for each in self.owed if each[0] is not member]
        waits = (entry for task in storage.load(successor.agent.pk).tasks for entry in task.waits if entry.cleared_at)
        self.briefed |= {(successor, "cleared", entry.ref) for entry in waits}

    def problems(self):
        with tenant_scope(self.tenant.pk):
            self.inbox = selectors.inbox(self.user)
        self.pending = {member: set(facts_in(member.agent.notices.all())) for member in self.team}
        for member in self.team:
            told = member.heard + Counter(facts_in(member.agent.notices.all()))
            once = [fact for fact in told if fact[0] in ("said", "merged", "checks_failed", "conflicts")]
            yield from (f"@{member.agent} was told twice of {fact}" for fact in once if told[fact] > 1)
            for task in storage.load(member.agent.pk).tasks:
                if task.state != "done" and not self.task_is_in_hand(member, task):
                    yield f"nobody knows that it is their move on {task.key} of @{member.agent}"
        for member, pr, words in self.owed:
            if not (self.knows(member, "said", words) or self.knows(member, "counted", pr.ref)):
                yield f"@{member.agent} was not told of {words} on {pr.ref}"
        for pr in self.authors:
            if not self.pull_request_is_in_hand(pr.ref):
                yield f"nobody knows that it is their move on {pr.ref}, which is {stored(pr).gate}"

    def knows(self, member, *fact):
        return fact in member.heard or fact in self.pending[member] or (member, *fact) in self.briefed

    def has_item(self, *kinds, **fields):
        return any(item.kind in kinds and fields.items() <= vars(item).items() for item in self.inbox)

    def pull_request_is_in_hand(self, ref):
        pr = next(pr for pr in self.authors if pr.ref == ref)
        if pr.created_at >= Subscription.objects.get().cursor:
            return True  # The next poll's move.
        row, author = stored(pr), self.authors[pr]
        if not row.is_open or row.gate == "checks_pending":
            return True
        if row.gate.startswith("awaiting") or (row.gate == "changes_requested" and row.pushed_since_changes_requested):
            return self.has_item("review", "enqueue", ref=ref)
        if not author.alive:
            return self.has_item("unattended", ref=ref) or self.has_item("stopped", agent=author.agent.handle)
        troubles = {"checks_failed": row.checks_state == "failure", "conflicts": row.mergeable_state == "dirty"}
        counted = self.knows(author, "counted", ref)
        return counted or all(self.knows(author, key, ref, row.head_sha) for key, holds in troubles.items() if holds)

    def task_is_in_hand(self, member, task):
        handle = member.agent.handle
        stopped = self.has_item("stopped", agent=handle)
        if not task.waiting:
            return member.alive or stopped
        (entry,) = task.waiting
        flagged = self.has_item("unattended", agent=handle, task_key=task.key)
        if entry.cleared_at:
            return self.knows(member, "cleared", entry.ref) if member.alive else stopped or flagged
        other = next(each for each in self.team if each.agent.handle == entry.agent)
        if self.waits_on(other, member):
            return self.has_item("deadlock")
        if entry.ref:
            pr = next(pr for pr in self.authors if pr.ref == entry.ref)
            return pr.created_at >= Subscription.objects.get().cursor or stored(pr).is_open
        if not other.alive:
            return flagged or self.has_item("stopped", agent=entry.agent)
        return self.knows(other, "waited on", handle, "")

    def waits_on(self, member, target, seen=()):
        """Whether a chain of standing waits leads from one to the other."""
        board = storage.load(member.agent.pk)
        handles = {entry.agent for task in board.tasks for entry in task.waits if not entry.cleared_at}
        awaited = [each for each in self.team if each.agent.handle in handles and each not in seen]
        return any(each is target or self.waits_on(each, target, (*seen, member)) for each in awaited)


@pytest.mark.parametrize("seed", range(FIRST_DAY, FIRST_DAY + DAYS))
def test_everything_is_always_someones_move_and_they_know(request, seed):
    Day(request, seed).play(STEPS)


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        (mock.patch.object(forge_notices, "tell"), "nobody knows .* which is checks_failed"),
        (mock.patch.object(events, "unheard", lambda _, seen: list(seen.remark_times)), "told twice of .*words"),
        (mock.patch.object(items, "RULES", items.RULES[:1]), "nobody knows .* of @kit"),
    ],
    ids=["no notices", "no memory of remarks", "no item for a dead agent"],
)
def test_the_checks_catch_a_broken_product(request, fault, complaint):
    day = Day(request, 0)
    kit = day.team[1]
    day.clock.shift(timedelta(seconds=3))
    day.open(kit)
    (pr,) = day.authors
    pr.mark_ready(), day.say(pr, "comment"), day.poll()
    with fault:
        day.on_the_forge(pr, "fail"), day.poll()
        alive = list(day.problems())
        day.die(kit, "exit")
        assert re.search(complaint, "\n".join([*alive, *day.problems()]))
