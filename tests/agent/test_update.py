import json
import sys
from unittest import mock

import pytest

from compass.agent import pyz
from tests.agent.loopback import Response
from tests.agent.relay import NONSENSE


def other_version(*replacements):
    """A `compass-agent.pyz` whose sources differ from this one's."""
    sources = pyz.own_sources()
    for old, new in replacements:
        assert any(old in content for content in sources.values())
        sources = {name: content.replace(old, new) for name, content in sources.items()}
    with mock.patch.object(pyz, "own_sources", return_value=sources):
        return pyz.build()


def test_update_brings_an_old_copy_and_every_harness_up_to_the_servers_version(machine, server, enrolment_key):
    current = machine.command
    old = other_version(
        (b'"Interrupt"', b'"Interrupted"'), (b"invoke_agent", b"delegate"), (b"name: compass", b"name: c")
    )
    machine.use_pyz(sys.executable, old)
    machine.connect("codex", server.url, enrolment_key, env={"CODEX_HOME": "~/work"})
    machine.connect("gemini", server.url, enrolment_key, cwd=machine.repository("web"))
    machine.command = [machine.installed]
    before = machine.installed.read_bytes()

    assert "You are @api." in str(machine.hook("codex", "SessionStart"))
    assert "Copy    out of date" in machine.run("status").stdout
    assert machine.installed.read_bytes() == before

    report = machine.run("update", cwd=machine.home).stdout

    assert [line for line in report.splitlines() if not line.startswith("Next")] == [
        "Updated ~/.compass-agent/bin/compass-agent",
        "Updated the hooks in ~/work/hooks.json",
        "Updated the skill in ~/work/skills/compass/SKILL.md",
        "Updated the hooks and the MCP server (pre-approved) in ~/.gemini/settings.json",
        "Updated the skill in ~/.gemini/skills/compass/SKILL.md",
    ]
    assert "approve the new hooks" in report
    events = json.loads((machine.home / "work/hooks.json").read_text())["hooks"]
    assert ("Interrupt" in events, "Interrupted" in events) == (True, False)
    status = machine.run("status").stdout
    assert ("Agent   @api," in status, "compass-agent update" in status) == (True, False)
    machine.command = current
    assert machine.run("update", "--local").stdout == "Already up to date.\n"


def test_status_notices_hooks_that_were_removed_and_update_puts_them_back(machine, server, agent):
    machine.connect("codex", server.url, agent.token)
    connected = machine.settings()
    (machine.home / ".codex/hooks.json").unlink()
    machine.save(".codex/skills/compass/SKILL.md", "")  # As a full disk or a failed sync leaves it.

    assert "Setup   missing or out of date: the hooks in ~/.codex/hooks.json." in machine.run("status").stdout
    machine.run("update")

    assert machine.settings() == connected


@pytest.mark.parametrize(
    ("served", "cause"),
    [
        (lambda: NONSENSE, "is not compass-agent"),
        (lambda: Response(pyz.build()[:-1000]), "is not compass-agent"),
        (lambda: Response("", 302), "HTTP 302"),
        (lambda: Response(other_version((b'add("update"', b'add("other"'))), "runs an older Compass"),
    ],
)
def test_a_download_that_cannot_be_installed_changes_nothing(machine, relay, agent, served, cause):
    machine.connect("codex", relay.url, agent.token)
    relay.faults["compass-agent.pyz"], before = served(), machine.snapshot()

    done = machine.run("update")

    assert (done.returncode, len(done.stderr.splitlines()), cause in done.stderr) == (1, 1, True)
    assert machine.snapshot() == before


def test_update_does_not_guess_the_server(machine, server, relay, agent):
    assert "Nothing is connected" in machine.run("update", env={"COMPASS_URL": relay.url}).stderr
    machine.connect("codex", server.url, agent.token)
    machine.connect("codex", relay.url, agent.token, cwd=machine.repository("web"))

    assert "Run it in a folder connected to one." in machine.run("update", cwd=machine.home).stderr
    assert machine.run("update").returncode == 0
    assert relay.sent("compass-agent.pyz") == []
