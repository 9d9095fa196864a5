import json

import pytest

from tests.agent.stand_in import KEY, TOKEN, StandIn


@pytest.fixture
def acts_as(machine, stand_in):
    """The token with which a hook in some folder reached the server, if it did."""

    def token(folder, harness="codex", **env):
        before = len(stand_in.sent("hooks"))
        machine.hook(harness, "SessionStart", cwd=folder, env=env)
        sent = stand_in.sent("hooks")[before:]
        return sent[0].headers["Authorization"].removeprefix("Bearer ") if sent else None

    return token


def test_a_key_gives_each_worktree_one_agent_wherever_in_it_the_conversation_is(machine, stand_in, acts_as):
    machine.connect("codex", stand_in.url, KEY)
    locks, nested = machine.worktree("locks"), machine.worktree("api/.trees/search")

    folders = [locks, machine.folder("locks/src"), nested, machine.project]
    tokens = ["token-of-locks-1", "token-of-locks-1", "token-of-search-2", "token-of-api-3"]
    assert [acts_as(folder) for folder in folders] == tokens


def test_a_link_to_a_worktree_is_the_same_agent(machine, stand_in, acts_as):
    machine.connect("codex", stand_in.url, KEY)
    (machine.root / "link").symlink_to(machine.project)

    assert acts_as(machine.root / "link") == acts_as(machine.project) == "token-of-api-1"


def test_a_submodule_belongs_to_its_parent_but_a_nested_repository_does_not(machine, stand_in, acts_as):
    machine.connect("codex", stand_in.url, KEY)
    machine.git("-c", "protocol.file.allow=always", "submodule", "add", machine.repository("lib"), "lib")

    assert acts_as(machine.project / "lib") == "token-of-api-1"
    assert acts_as(machine.repository("api/vendor")) is None


def test_an_agents_token_binds_only_its_folder(machine, stand_in, acts_as):
    machine.connect("codex", stand_in.url, TOKEN)

    assert acts_as(machine.folder("api/src")) == TOKEN
    assert acts_as(machine.worktree("api/.trees/locks")) is None


def test_a_name_gives_a_second_agent_in_one_folder(machine, stand_in, acts_as):
    machine.connect("codex", stand_in.url, KEY)

    names = ["", "reviewer", " Reviewer ", "$COMPASS_AGENT"]
    tokens = ["token-of-api-1", "token-of-reviewer-2", "token-of-reviewer-2", "token-of-api-1"]
    assert [acts_as(machine.project, COMPASS_AGENT=name) for name in names] == tokens


def test_processes_that_start_together_enrol_once(machine, stand_in):
    machine.connect("codex", stand_in.url, KEY)
    bridges = [machine.start("mcp") for _ in range(4)]

    for bridge in bridges:
        bridge.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize"}) + "\n")
        bridge.stdin.flush()
    for bridge in bridges:
        bridge.communicate()

    assert len(stand_in.sent("enrol")) == 1
    assert [request.headers["Authorization"] for request in stand_in.sent("mcp")] == ["Bearer token-of-api-1"] * 4


def test_the_environment_decides_where_it_is_set(machine, stand_in, acts_as):
    machine.connect("codex", stand_in.url, KEY)

    assert acts_as(machine.project, COMPASS_URL=f"{stand_in.url}/", COMPASS_TOKEN=f"{TOKEN}\r\n") == TOKEN


def test_a_key_left_in_the_environment_after_connect_still_goes_by_folder(machine, stand_in, acts_as):
    env = {"COMPASS_URL": stand_in.url, "COMPASS_TOKEN": KEY}
    assert machine.run("connect", "codex", env=env).returncode == 0

    assert acts_as(machine.project, **env) == "token-of-api-1"
    assert acts_as(machine.repository("other"), **env) is None


def test_a_saved_token_goes_to_no_other_address(machine, stand_in, acts_as):
    machine.connect("codex", stand_in.url, TOKEN)

    with StandIn() as other:
        assert acts_as(machine.project, COMPASS_URL=other.url) == TOKEN
        assert "--token" in machine.run("connect", "codex", "--url", other.url).stderr
        assert other.requests == []


def test_claude_stays_the_same_agent_when_its_shell_leaves_the_folder(machine, stand_in, acts_as):
    machine.connect("claude", stand_in.url, TOKEN)

    assert acts_as(machine.folder("elsewhere"), "claude", CLAUDE_PROJECT_DIR=str(machine.project)) == TOKEN


def entered(machine, folder, **fields):
    started_in = {"CLAUDE_PROJECT_DIR": str(machine.project)}
    machine.hook("claude", "PostToolUse", cwd=folder, env=started_in, tool_name="EnterWorktree", **fields)


def test_a_move_is_one_conversations_alone_and_both_agents_are_told(machine, stand_in, acts_as):
    machine.connect("claude", stand_in.url, KEY)
    acts_as(machine.project, "claude")

    entered(machine, machine.worktree("locks"), session_id="s2")

    moves = [(sent.headers["Authorization"], sent.body["moved"]) for sent in stand_in.sent("hooks")[1:]]
    assert moves == [("Bearer token-of-locks-2", "in"), ("Bearer token-of-api-1", "out")]
    assert acts_as(machine.project, "claude") == "token-of-api-1"


@pytest.mark.parametrize(("token", "fields"), [(TOKEN, {}), (KEY, {"agent_id": "a1"})], ids=["unconnected", "subagent"])
def test_neither_an_unconnected_worktree_nor_a_subagents_move_changes_the_agent(
    machine, stand_in, acts_as, token, fields
):
    machine.connect("claude", stand_in.url, token)
    before = acts_as(machine.project, "claude")

    entered(machine, machine.worktree("locks"), **fields)

    assert {sent.headers["Authorization"] for sent in stand_in.sent("hooks")} == {f"Bearer {before}"}
    assert acts_as(machine.project, "claude") == before
