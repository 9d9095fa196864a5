"""What `connect` installs, as the machine changes around it: synced settings, shared files, a new Python."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from compass.agent import AgentError, harnesses, pyz
from compass.agent.connect import file_changes, program
from compass.agent.connect.entries import Location
from tests.agent.machine import Machine

START = json.dumps({"hook_event_name": "SessionStart", "session_id": "s1"})
LIST_TOOLS = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}) + "\n"


def run_saved_hook(machine, **options):
    settings = json.loads((machine.home / ".gemini/settings.json").read_text())
    return machine.shell(settings["hooks"]["SessionStart"][0]["hooks"][0]["command"], stdin=START, **options)


@pytest.mark.parametrize("name", harnesses.NAMES)
def test_no_setting_holds_a_path_of_this_machine(machine, on_the_machine, name):
    written = "".join(edit.apply(None, {}) for edit in harnesses.get(name).settings(Location({})))

    assert str(machine.home) not in written


def test_one_synced_file_serves_two_homes_and_outlasts_the_seconds_disconnect(machine, server, enrolment_key, agent):
    other = Machine(machine.folder("ada's other machine"))
    machine.connect("gemini", server.url, enrolment_key)
    shutil.copytree(machine.home / ".gemini", other.home / ".gemini")
    assert run_saved_hook(other).stdout == ""

    other.connect("gemini", server.url, agent.token)

    assert other.settings() == machine.settings()
    assert "You are @api." in run_saved_hook(machine).stdout
    assert "You are @mira." in run_saved_hook(other).stdout
    bridge = json.loads((other.home / ".gemini/settings.json").read_text())["mcpServers"]["compass"]
    other.command = [bridge["command"], *bridge["args"]]
    assert "compass_update_board" in other.run(stdin=LIST_TOOLS).stdout

    other.command = machine.command
    assert "there before this machine was connected" in other.run("disconnect", "gemini").stdout
    assert other.settings() == machine.settings()
    other.run("disconnect", "gemini", "--everywhere")
    assert not (other.home / ".gemini/settings.json").exists()


def test_hooks_outlive_the_python_that_installed_them(machine, server, agent):
    old = machine.folder("py thons/3.10.1/bin") / "python3"
    old.symlink_to(Path(sys.executable).resolve())
    machine.connect("gemini", server.url, agent.token)
    # A real copy of Python would not run from here, so the launcher is pointed at a link to one.
    launcher = program.launcher(old)
    machine.installed.write_bytes(pyz.build(launcher.replace(" /usr/", " /gone/").replace(" /opt/", " /gone/")))
    too_old = machine.save("bin/python3", "#!/bin/sh\nexit 1\n")
    too_old.chmod(0o755)
    bare = {"PATH": str(too_old.parent)}

    new = old.parents[1].rename(old.parents[2] / "3.13.0")
    assert "You are @mira." in run_saved_hook(machine, env=bare).stdout

    shutil.rmtree(new)
    assert "You are @mira." in run_saved_hook(machine, env={"PATH": str(Path(sys.executable).parent)}).stdout
    assert (run_saved_hook(machine, env=bare).stdout, run_saved_hook(machine, env=bare).stderr) == ("{}\n", "")

    assert "its Python is gone" in machine.run("status").stdout
    machine.run("update")
    assert "Copy" not in machine.run("status").stdout


def test_a_skill_that_two_harnesses_share_goes_with_the_second(machine, server, agent):
    machine.folder("home/.claude/skills")
    (machine.folder("home/.codex") / "skills").symlink_to("../.claude/skills")
    before = machine.settings()
    for harness in ("claude", "codex"):
        machine.connect(harness, server.url, agent.token)

    assert "the skill" not in machine.run("disconnect", "claude").stdout
    assert (machine.home / ".codex/skills/compass/SKILL.md").exists()
    machine.run("disconnect", "codex")
    assert machine.settings() == before


def test_disconnect_finds_every_settings_folder_without_its_variable(machine, server, agent):
    for account in ("work", "personal"):
        machine.connect("claude", server.url, agent.token, env={"CLAUDE_CONFIG_DIR": f"~/{account}"})
    assert (machine.home / "work/settings.json").exists()

    machine.run("disconnect", "claude")

    assert machine.settings() == {}


def test_a_repository_on_a_disk_that_is_away_keeps_the_settings_but_a_deleted_one_does_not(
    machine, server, enrolment_key
):
    for folder in (machine.project, machine.repository("disk/web")):
        machine.connect("codex", server.url, enrolment_key, cwd=folder)
    shutil.rmtree(machine.root / "disk")

    assert "settings stay" in machine.run("disconnect", "codex").stdout
    machine.folder("disk")
    machine.run("disconnect", "codex")
    assert machine.settings() == {}


@pytest.mark.parametrize("command", ["connect", "disconnect", "update"])
def test_a_link_into_a_read_only_folder_is_refused_by_its_own_name(machine, server, agent, command):
    store, link = machine.folder("store"), machine.home / ".claude/settings.json"
    machine.env |= {"COMPASS_URL": server.url, "COMPASS_TOKEN": agent.token}
    if command == "connect":
        machine.save(".claude/settings.json", "{}")
    else:
        machine.run("connect", "claude")
    if command == "update":
        machine.save(".claude.json", "{}"), machine.save(".claude/settings.json", "{}")
    link.symlink_to(link.rename(store / "settings.json"))
    store.chmod(0o555)
    before = machine.snapshot()
    if os.geteuid() == 0:  # Root may write anywhere, until it gives that right up.
        machine.command = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override", *machine.command]

    done = machine.run(*([command] if command == "update" else [command, "claude"]))

    reason = f"it links to {store}/settings.json, and the folder {store} is read-only"
    assert (done.returncode, done.stderr) == (1, f"compass-agent: Cannot edit {link}: {reason}. Nothing was changed.\n")
    assert machine.snapshot() == before


@pytest.mark.parametrize("failing", ["new/folder/second", "last", ".compass-agent/state.json"])
def test_a_write_that_fails_midway_takes_back_the_others(machine, on_the_machine, monkeypatch, failing):
    edited, deleted = machine.save("edited", "mine"), machine.save("deleted", "mine")
    edited.chmod(0o640)
    before, rename = machine.settings(), Path.replace

    def rename_unless_full(draft, file):
        if file == machine.home / failing:
            raise OSError(28, "No space left on device", str(draft))
        return rename(draft, file)

    def change_everything():
        with file_changes.editing() as (saved, files):
            saved["receipts"]["some"] = {}
            files.write(deleted, None)
            for name in ("edited", "new/folder/first", "new/folder/second", "last"):
                files.write(machine.home / name, b"ours")

    monkeypatch.setattr(Path, "replace", rename_unless_full)
    with pytest.raises(AgentError, match=f"Cannot edit {machine.home / failing}: no space left on device. Nothing was"):
        change_everything()

    assert (machine.settings(), edited.stat().st_mode & 0o777) == (before, 0o640)
    assert not (machine.home / ".compass-agent/state.json").exists()


def test_what_a_harness_saves_meanwhile_is_not_overwritten(machine):
    file, files = machine.save(".claude.json", "{}"), file_changes.FileChanges()
    files.write(file, b"ours")
    file.write_text("theirs")

    with pytest.raises(AgentError, match="another program has just written it"), files.applied():
        pass

    assert file.read_text() == "theirs"
