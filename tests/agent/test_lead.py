import pytest

from compass.agent import lead
from tests.agent.test_bridge import INITIALIZE, Client
from tests.factories import AgentFactory, UserFactory

ENROLLED = {"/src/Api": {"": {"handle": "api-3"}, "boss": {"handle": "boss-2"}}, "/src/w1": {"": {"handle": "w1"}}}


@pytest.mark.parametrize(
    ("variable", "own_name", "parent"),
    [
        ("", "w2", ""),
        (" @Elsewhere ", "w2", "elsewhere"),
        ("boss", "w2", "boss-2"),
        ("api", "w2", "api-3"),
        ("api-3", "w2", "api-3"),
        ("lead", "Lead", ""),
        ("@Lead", "@lead", ""),
        ("boss", "boss", "boss-2"),
    ],
)
def test_which_handle_the_variable_means(monkeypatch, variable, own_name, parent):
    monkeypatch.setenv("COMPASS_PARENT", variable)
    assert lead.handle({"agents": ENROLLED}, own_name) == parent


def test_a_worker_that_starts_before_its_lead_joins_once_the_lead_is_there(machine, server, tenant, enrolment_key):
    AgentFactory(owner=UserFactory(tenant=tenant), handle="lead")  # Someone else's, so ours becomes lead-2.
    machine.connect("codex", server.url, enrolment_key)
    worker, team = machine.worktree("worker"), {"COMPASS_PARENT": "lead"}

    with machine.start("mcp", cwd=worker, env=team) as process:
        bridge = Client(process)
        bridge.ask("initialize", INITIALIZE)
        assert bridge.ask("tools/list")["result"] == {"tools": []}
        assert "COMPASS_PARENT names no usable lead" in machine.run("status", cwd=worker).stdout
        assert "You are @lead-2." in str(machine.hook("codex", "SessionStart", cwd=machine.worktree("lead"), env=team))
        assert bridge.read()["method"] == "notifications/tools/list_changed"

    assert "made @lead-2 your lead" in str(machine.hook("codex", "SessionStart", cwd=worker, session_id="s2"))
