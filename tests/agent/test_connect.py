import json
import stat
import tomllib

import pytest

from compass.agent import harnesses
from compass.agent.connect import jsonc

JSON_SETTINGS = """\
{
    // Keep this.
    "mcpServers": {
        "docs": {"url": "https://example.com/mcp"} /* and this */
    },
    "hooks": {
        "SessionStart": [
            {"hooks": [{"type": "command", "command": "say 'héllo'"}]} // and this
        ],
        "SessionEnd": []
    }
}
"""
TOML_SETTINGS = """\
# Keep this.
model = "o9"

[mcp_servers.docs] # and this
url = "https://example.com/mcp"
"""
FILES = {
    "claude": {".claude.json": JSON_SETTINGS, ".claude/settings.json": JSON_SETTINGS},
    "codex": {".codex/config.toml": TOML_SETTINGS, ".codex/hooks.json": JSON_SETTINGS},
    "gemini": {".gemini/settings.json": JSON_SETTINGS},
    "omp": {".omp/agent/mcp.json": JSON_SETTINGS},
    "copilot": {".copilot/mcp-config.json": JSON_SETTINGS},
}


@pytest.mark.parametrize("harness", FILES)
@pytest.mark.parametrize("saved_by", ["nobody", "a person", "Windows"])
def test_connect_twice_changes_nothing_more_and_disconnect_restores_every_byte(
    machine, server, enrolment_key, harness, saved_by
):
    for path, text in FILES[harness].items() if saved_by != "nobody" else ():
        machine.save(path, "\ufeff" + text.replace("\n", "\r\n").rstrip() if saved_by == "Windows" else text)
    before = machine.settings()

    report = machine.connect(harness, server.url, enrolment_key)
    assert all(f"~/{path}" in report for path in FILES[harness])
    once = machine.snapshot()
    assert "Nothing needed changing." in machine.connect(harness, server.url, enrolment_key)
    assert machine.snapshot() == once

    assert machine.run("disconnect", harness).returncode == 0
    assert machine.settings() == before
    assert not any(enrolment_key.encode() in content for content, _ in machine.snapshot().values())


def test_the_persons_own_hooks_and_servers_keep_their_places(machine, server, enrolment_key):
    hooks, config = machine.save(".codex/hooks.json", JSON_SETTINGS), machine.save(".codex/config.toml", TOML_SETTINGS)

    machine.connect("codex", server.url, enrolment_key)

    groups = jsonc.parse(hooks.read_text()).value["hooks"]["SessionStart"]
    own, ours = (group["hooks"][0]["command"] for group in groups)
    assert (own, "/compass-agent hook codex" in ours) == ("say 'héllo'", True)
    assert list(tomllib.loads(config.read_text())["mcp_servers"]) == ["docs", "compass"]


def test_disconnect_keeps_what_was_added_since(machine, server, enrolment_key):
    machine.connect("claude", server.url, enrolment_key)
    file = machine.home / ".claude/settings.json"
    settings, own = json.loads(file.read_text()), {"type": "command", "command": "say done"}
    settings["hooks"]["Stop"][0]["hooks"].append(own)
    file.write_text(json.dumps(settings | {"theme": "dark"}, sort_keys=True))

    machine.run("disconnect", "claude")

    assert json.loads(file.read_text()) == {"hooks": {"Stop": [{"hooks": [own]}]}, "theme": "dark"}


def test_disconnect_takes_codexs_own_notes_about_the_server_with_it(machine, server, enrolment_key):
    machine.connect("codex", server.url, enrolment_key)
    file = machine.home / ".codex/config.toml"
    file.write_text(
        file.read_text() + '\n[projects."/a"]\ntrust = 1\n\n[mcp_servers.compass.tools.x]\napprove = true\n'
    )

    machine.run("disconnect", "codex")

    assert tomllib.loads(file.read_text()) == {"projects": {"/a": {"trust": 1}}}


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("hooks.json", '{\n  "hooks": {\n}', "line 3: expected a comma or }"),
        ("hooks.json", "{'hooks': {}}", "line 1: expected a name in double quotes"),
        ("hooks.json", '{"hooks": []}', "hooks should be an object"),
        ("hooks.json", '{"hooks": {"Stop": {}}}', "hooks.Stop should be a list"),
        ("hooks.json", "[]", "the file should be an object"),
        ("hooks.json", "{}".encode("utf-16"), "not saved as UTF-8"),
        ("config.toml", "\nmodel = o9\n", "line 2: not a valid value"),
        ("config.toml", "# Mine\ra = 1\r", "line 1: it ends in a carriage return alone"),
        ("config.toml", "a =\N{NO-BREAK SPACE}1", "The line holds a no-break space"),
        ("config.toml", "a = 1\na = 2\n", "line 2: a is defined twice"),
        ("config.toml", "mcp_servers = {}\n", "mcp_servers is inline"),
        ("config.toml", '[mcp_servers."compass"]\nurl = "x"\n', 'another server is called "compass"'),
        ("skills/compass/SKILL.md", "How to read a compass.", "is not Compass's"),
    ],
)
def test_a_file_that_cannot_be_edited_stops_connect_before_any_change(
    machine, server, enrolment_key, path, content, cause
):
    file = machine.save(f".codex/{path}", content)
    before = machine.settings()

    done = machine.run("connect", "codex", "--url", server.url, "--token", enrolment_key)

    assert done.returncode == 1
    [message] = done.stderr.splitlines()
    assert str(file) in message
    assert cause in message
    assert machine.settings() == before
    assert "is not connected" in machine.run("status").stderr


def test_a_linked_settings_file_stays_a_link_and_keeps_its_mode(machine, server, enrolment_key):
    target = machine.save("dotfiles/gemini.json", "{}")
    target.chmod(0o640)
    link = machine.folder("home/.gemini") / "settings.json"
    link.symlink_to(target)

    machine.connect("gemini", server.url, enrolment_key)

    assert link.is_symlink()
    assert "compass" in json.loads(target.read_text())["mcpServers"]
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_no_token_lands_where_git_would_commit_it_even_with_the_home_in_git(machine, server, enrolment_key):
    machine.git("init", cwd=machine.home)
    for harness in harnesses.NAMES:
        machine.connect(harness, server.url, enrolment_key)
    machine.hook("codex", "SessionStart")

    machine.git("add", "--all", cwd=machine.home)
    staged = machine.git("diff", "--cached", "--text", cwd=machine.home).stdout
    assert "hook codex" in staged
    [connection] = json.loads((machine.home / ".compass-agent/state.json").read_text())["connections"].values()
    assert enrolment_key not in staged
    assert connection["agents"][str(machine.project)][""]["token"] not in staged
    assert machine.git("status", "--porcelain").stdout == ""
    assert stat.S_IMODE((machine.home / ".compass-agent/state.json").stat().st_mode) == 0o600


def test_settings_stay_until_the_last_repository_is_disconnected(machine, server, enrolment_key):
    web = machine.repository("web")
    machine.connect("codex", server.url, enrolment_key)
    machine.connect("codex", server.url, enrolment_key, cwd=web)
    connected = machine.settings()

    assert f"connected in {web}" in machine.run("disconnect", "codex").stdout
    assert (machine.settings(), machine.hook("codex", "SessionStart")) == (connected, {})

    machine.run("disconnect", "codex", "--everywhere")
    assert machine.settings() == {}


def test_a_second_harness_needs_no_flags_and_keeps_the_agents(machine, server, enrolment_key):
    machine.connect("codex", f" {server.url.upper()}/mcp ", f"{enrolment_key}\n")
    machine.hook("codex", "SessionStart")

    assert machine.run("connect", "Gemini").returncode == 0
    machine.run("disconnect", "codex")

    assert "You are @api." in str(machine.hook("gemini", "SessionStart"))


def test_a_harnesss_own_variable_moves_its_settings(machine, server, agent):
    machine.connect("codex", server.url, agent.token, env={"CODEX_HOME": str(machine.root / "codex")})

    assert (machine.root / "codex/hooks.json").exists()
    assert machine.settings() == {}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--token", "{users_token}"], "compass create_enrolment_key ada"),
        (["--token", "wrong"], "not known, or has been revoked"),
        (["--token", "two\nlines"], "space or a special character"),
        (["--url", "localhost:8000"], "should look like http://"),
        (["--colour"], "unrecognized arguments"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(machine, server, enrolment_key, user, flags, cause):
    flags = [flag.format(users_token=user.token) for flag in flags]
    done = machine.run("connect", "claude", "--url", server.url, "--token", enrolment_key, *flags)

    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert cause in done.stderr
    assert list(machine.home.iterdir()) == []


def test_connect_says_where_the_command_is_until_it_is_on_the_path(machine, server, enrolment_key):
    paths = ["/usr/bin", f"{machine.installed.parent}:/usr/bin"]

    reports = [machine.connect("omp", server.url, enrolment_key, env={"PATH": path}) for path in paths]

    assert ["Run it as ~/.compass-agent/bin/compass-agent" in report for report in reports] == [True, False]
