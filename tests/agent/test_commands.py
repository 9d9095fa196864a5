"""`status`, `tools`, `call` and `wait`, against a real server."""

import sys

import pytest

from tests.support.clients import Http


@pytest.fixture
def connected(machine, server, agent):
    machine.connect("codex", server.url, agent.token)


def test_the_served_file_is_all_that_a_container_needs(machine, server, agent):
    machine.use_pyz(sys.executable, Http(url=server.url).request("GET", "/compass-agent.pyz").content)

    done = machine.run("tools", env={"COMPASS_URL": server.url, "COMPASS_TOKEN": agent.token})

    assert "compass_set_status(activity)\n    " in done.stdout
    assert list(machine.home.iterdir()) == []


def test_call_prints_the_text_that_a_model_would_get(machine, connected):
    done = machine.run("call", "compass_update_board", "-", stdin='\ufeff{"tasks": [{"key": "é", "title": "T"}]}\r\n')

    assert (done.returncode, done.stdout) == (0, 'Board saved: added "é".\n')


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["compass_update_board", '{"focus": "none"}'], "invalid_argument: focus"),
        (["compass_update_board", "{focus: 1}"], "not JSON"),
        (["compass_update_board", "[]"], "must be a JSON object"),
        (["compass_update"], "not_found: There is no tool"),
    ],
)
def test_a_failed_call_says_why_and_exits_1(machine, connected, arguments, cause):
    done = machine.run("call", *arguments)

    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert cause in done.stderr


def test_status_follows_a_folder_from_connect_to_its_first_hook(machine, server, api, user):
    machine.connect("codex", server.url, api(user).post("enrolment-keys")["token"])
    assert "the first conversation here creates one for @ada" in machine.run("status").stdout
    assert api(user).get("roster")["results"] == []

    machine.run("tools")
    assert "Agent   @api, owned by @ada\nHooks   none have arrived." in machine.run("status").stdout

    machine.hook("codex", "UserPromptSubmit")
    assert "Hooks   codex: working, last heard" in machine.run("status").stdout


def test_a_retired_agents_folder_says_so_until_it_is_connected_again(machine, server, api, user):
    machine.connect("codex", server.url, api(user).post("enrolment-keys")["token"])
    machine.hook("codex", "SessionStart")
    api(user).patch("agents/api", {"retired": True})

    assert "@api is retired" in str(machine.hook("codex", "SessionStart"))
    assert "Run `compass-agent connect` here again." in machine.run("status").stderr
    assert "Forgot @api" in machine.run("connect", "codex").stdout
    assert "You are @api-2." in str(machine.hook("codex", "SessionStart"))
