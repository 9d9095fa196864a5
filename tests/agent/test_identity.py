import itertools
import json
import re

import pytest

from tests.agent.relay import Relay


@pytest.fixture
def acts_as(machine):
    """The agent that a new conversation in some folder is greeted as, if any."""
    sessions = map(str, itertools.count())

    def handle(folder, harness="codex", **env):
        reply = machine.hook(harness, "SessionStart", cwd=folder, env=env, session_id=next(sessions))
        return re.search(r"You are @([\w-]+)", str(reply))[1] if reply else None

    return handle


def test_a_key_gives_each_worktree_one_agent_wherever_in_it_the_conversation_is(
    machine, server, enrolment_key, acts_as
):
    machine.connect("codex", server.url, enrolment_key)
    locks, nested = machine.worktree("locks"), machine.worktree("api/.trees/search")

    folders = [locks, machine.folder("locks/src"), nested, machine.project]
    handles = ["locks", "locks", "search", "api"]
    assert [acts_as(folder) for folder in folders] == handles


def test_a_link_to_a_worktree_is_the_same_agent(machine, server, enrolment_key, acts_as):
    machine.connect("codex", server.url, enrolment_key)
    (machine.root / "link").symlink_to(machine.project)

    assert acts_as(machine.root / "link") == acts_as(machine.project) == "api"


def test_a_submodule_belongs_to_its_parent_but_a_nested_repository_does_not(machine, server, enrolment_key, acts_as):
    machine.connect("codex", server.url, enrolment_key)
    machine.git("-c", "protocol.file.allow=always", "submodule", "add", machine.repository("lib"), "lib")

    assert acts_as(machine.project / "lib") == "api"
    assert acts_as(machine.repository("api/vendor")) is None


def test_an_agents_token_binds_only_its_folder(machine, server, agent, acts_as):
    machine.connect("codex", server.url, agent.token)

    assert acts_as(machine.folder("api/src")) == "mira"
    assert acts_as(machine.worktree("api/.trees/locks")) is None


def test_a_name_gives_a_second_agent_in_one_folder(machine, server, enrolment_key, acts_as):
    machine.connect("codex", server.url, enrolment_key)

    names = ["", "reviewer", " Reviewer ", "$COMPASS_AGENT"]
    handles = ["api", "reviewer", "reviewer", "api"]
    assert [acts_as(machine.project, COMPASS_AGENT=name) for name in names] == handles


def test_processes_that_start_together_enrol_once(machine, relay, enrolment_key):
    machine.connect("codex", relay.url, enrolment_key)
    bridges = [machine.start("mcp") for _ in range(4)]

    for bridge in bridges:
        bridge.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize"}) + "\n")
        bridge.stdin.flush()
    for bridge in bridges:
        bridge.communicate()

    assert len(relay.sent("enrol")) == 1
    tokens = [request.headers["Authorization"] for request in relay.sent("mcp")]
    assert tokens == tokens[:1] * 4


def test_the_environment_decides_where_it_is_set(machine, server, enrolment_key, agent, acts_as):
    machine.connect("codex", server.url, enrolment_key)

    assert acts_as(machine.project, COMPASS_URL=f"{server.url}/", COMPASS_TOKEN=f"{agent.token}\r\n") == "mira"


def test_a_key_left_in_the_environment_after_connect_still_goes_by_folder(machine, server, enrolment_key, acts_as):
    env = {"COMPASS_URL": server.url, "COMPASS_TOKEN": enrolment_key}
    assert machine.run("connect", "codex", env=env).returncode == 0

    assert acts_as(machine.project, **env) == "api"
    assert acts_as(machine.repository("other"), **env) is None


def test_a_saved_token_goes_to_no_other_address(machine, server, agent, acts_as):
    machine.connect("codex", server.url, agent.token)

    with Relay(server.url) as other:
        assert acts_as(machine.project, COMPASS_URL=other.url) == "mira"
        assert "--token" in machine.run("connect", "codex", "--url", other.url).stderr
        assert other.requests == []


def test_claude_stays_the_same_agent_when_its_shell_leaves_the_folder(machine, server, agent, acts_as):
    machine.connect("claude", server.url, agent.token)

    assert acts_as(machine.folder("elsewhere"), "claude", CLAUDE_PROJECT_DIR=str(machine.project)) == "mira"


def entered(machine, folder, **fields):
    started_in = {"CLAUDE_PROJECT_DIR": str(machine.project)}
    machine.hook("claude", "PostToolUse", cwd=folder, env=started_in, tool_name="EnterWorktree", **fields)


def tokens_sent(relay):
    return [sent.headers["Authorization"] for sent in relay.sent("hooks")]


def test_a_move_is_one_conversations_alone_and_both_agents_are_told(machine, relay, enrolment_key, acts_as):
    machine.connect("claude", relay.url, enrolment_key)
    acts_as(machine.project, "claude")
    locks = machine.worktree("locks")

    entered(machine, locks, session_id="s2")

    assert [acts_as(folder, "claude") for folder in (locks, machine.project)] == ["locks", "api"]
    assert [sent.body["moved"] for sent in relay.sent("hooks")[1:3]] == ["in", "out"]
    assert tokens_sent(relay)[1:3] == tokens_sent(relay)[3:]


@pytest.mark.parametrize(
    ("by_key", "fields"), [(False, {}), (True, {"agent_id": "a1"})], ids=["unconnected", "subagent"]
)
def test_neither_an_unconnected_worktree_nor_a_subagents_move_changes_the_agent(
    machine, relay, agent, enrolment_key, by_key, fields
):
    machine.connect("claude", relay.url, enrolment_key if by_key else agent.token)
    machine.hook("claude", "SessionStart")

    entered(machine, machine.worktree("locks"), **fields)
    machine.hook("claude", "Stop")

    assert len(set(tokens_sent(relay))) == 1
