"""A lead and two workers in the real Claude Code, on a real Gitea, set up as docs/guides/teams.md says."""

from contextlib import ExitStack
from operator import itemgetter

import pytest

from compass.comms.models import WakeStreak
from tests.forge.steps import WEBHOOK_SECRET, sweep
from tests.gitea.site import PullRequest
from tests.harness.real_clis import Claude
from tests.harness.scripted_model import Call, ScriptedModel
from tests.support.clients import eventually

pytestmark = pytest.mark.slow_harness


class Agent:
    """Claude Code in a terminal, with a model of its own."""

    def __init__(self, claude, terminal):
        self.model, self.terminal = claude.model, terminal
        terminal.wait_for("manual mode on")

    def will(self, *steps):
        """Scripts its next turn."""
        self.model.play(*steps)
        self.last_words = steps[-1]

    def was_told(self, words):
        """Waits for the end of the turn, in which it must have read these words once, and had no call refused."""
        self.terminal.wait_for(self.last_words)
        assert '"is_error": true' not in self.model.prompts[-1]
        assert "blocking error" not in self.model.prompts[-1]
        assert self.model.prompts[-1].count(words) == 1


@pytest.fixture
def start(machine, server, enrolment_key):
    """start(folder, **variables) is an `Agent` there. The repository is connected once, for all of its worktrees."""
    with ExitStack() as stack:
        # Each of these writes Claude Code's settings anew, so all come before `connect`.
        unused = [Claude(machine, stack.enter_context(ScriptedModel())) for _ in range(3)]
        machine.connect("claude", server.url, enrolment_key)

        def agent(folder, **variables):
            claude = unused.pop()
            claude.env |= variables
            return Agent(claude, stack.enter_context(claude.terminal(cwd=folder)))

        yield agent


def board(*tasks, **fields):
    return Call("compass_update_board", {"tasks": tasks, **fields})


def message(to, text):
    return Call("comms_post_message", {"to": to, "text": text})


def test_a_lead_assigns_one_worker_waits_for_the_other_and_one_dies(
    machine, start, server, gitea, gitea_repo, tenant, user, api
):
    repo, ada = gitea_repo, api(user)
    repo.send_webhooks(f"{server.url}/webhooks/gitea/{tenant.slug}", WEBHOOK_SECRET)
    repo.branch("locks"), repo.branch("docs")
    assert sweep(tenant) == []
    first, second = f"{repo.full_name}#1", f"{repo.full_name}#2"
    machine.git("remote", "set-url", "origin", f"{gitea.url}/{repo.full_name}.git")

    def open_pull_request(branch, **fields):
        return Call("forge_create_pull_request", {"repo": repo.full_name, "title": branch, "head": branch, **fields})

    def inbox():
        return [(item["kind"], item["agent"], item["ref"]) for item in ada.get("inbox")["results"]]

    lead = start(machine.project, COMPASS_AGENT="lead")
    locks = start(machine.worktree("locks"), COMPASS_PARENT="lead")
    docs = start(machine.worktree("docs"), COMPASS_PARENT=" @Lead")
    team = {("lead", None, "idle"), ("locks", "lead", "idle"), ("docs", "lead", "idle")}
    eventually(lambda: set(map(itemgetter("handle", "parent", "presence"), ada.get("roster")["results"])) == team, 60)

    # The lead assigns. Nobody ever types to this worker.
    ship = {"key": "ship", "title": "Ship row locks"}
    lead.will(Call("compass_tree"), message("locks", "Add row locks."), board(ship), "Assigned the locks.")
    task = {"key": "locks", "title": "Row locks", "refs": [first]}
    locks.will(open_pull_request("locks", draft=False), board(task), "Opened the locks.")
    lead.terminal.submit("Get row locks shipped.")
    lead.was_told("@locks has started as your worker")
    locks.was_told("Add row locks.")
    locks.was_told("the lead whom your owner appointed")

    # The other worker waits for that pull request.
    wait = {"on": "agent", "agent": "locks", "ref": first, "what": "The final names"}
    lead.will(message("@Docs", f"Describe {first} once it has merged."), board(), "Assigned the docs.")
    docs.will(board({"key": "docs", "title": "Describe locks", "state": "waiting", "waiting": [wait]}), "I will wait.")
    locks.will("Noted the wait.")
    lead.terminal.submit("Have them described too.")
    lead.was_told("in docs+lead")
    docs.was_told("once it has merged")
    locks.was_told("@docs has begun to wait on you")
    assert len(WakeStreak.objects.get(agent__handle="locks").times) == 2, "a wake must not pass for a person's prompt"
    eventually(lambda: inbox() == [("review", "locks", first)])

    # Its merge wakes both workers, and the one that is done wakes the lead.
    task = {"key": "docs", "state": "active", "waiting": [], "refs": [second], "note": "Examples are missing."}
    docs.will(open_pull_request("docs"), board(task), "Drafted the docs.")
    locks.will(board({"key": "locks", "state": "done"}, halt={"kind": "done", "reason": "In main."}), "Locks are in.")
    lead.will("One is done.")
    PullRequest(repo, 1).merge()
    docs.was_told("your wait has cleared, as it is merged")
    locks.was_told(f"{first} is now merged")
    lead.was_told("@locks has halted as done")

    # One dies in mid-turn. The lead hears of it before anyone has looked, and gives its work to the other.
    def hand_over():
        items_at_the_death.extend(inbox())
        return Call("compass_hand_over", {"agent": "docs", "to": "locks", "retire": True})

    items_at_the_death = []
    docs.will(Call("Bash", {"command": "kill -9 $CLAUDE_PID"}, group=None))
    lead.will(hand_over, board(), "Handed it over.")
    locks.will(Call("forge_update_pull_request", {"ref": second, "ready": True}), board(), "Took over.")
    docs.terminal.submit("Add the examples.")
    docs.terminal.wait_for("Do you want to proceed?")
    eventually(lambda: docs.terminal.press("Enter") or "Pane is dead" in docs.terminal.screen, 60)
    lead.was_told("@docs has stopped")
    locks.was_told("Examples are missing.")
    assert items_at_the_death == [("stopped", "docs", None)]
    eventually(lambda: inbox() == [("review", "locks", second)])
    assert ada.get("boards/locks")["halt"] is None, "it is no longer done"
