"""A machine that the release's `compass-agent` connected, used through the settings that it installed there."""

import json
import subprocess
import tomllib
from urllib.parse import urlsplit
from uuid import uuid4

from tests.agent.machine import Machine

HARNESSES = ("claude", "codex", "gemini", "omp")
HOOKS = {
    "claude": (".claude/settings.json", "UserPromptSubmit"),
    "codex": (".codex/hooks.json", "UserPromptSubmit"),
    "gemini": (".gemini/settings.json", "BeforeAgent"),
}
"""Where each harness has its hooks, and its event for a prompt."""


class Laptop:
    def __init__(self, folder, fleet):
        self.machine, self.fleet = Machine(folder), fleet
        self.machine.save(".claude/settings.json", '{\n  "theme": "dark"\n}\n')
        self.untouched = self.machine.settings()

    def connect(self, programs):
        self.machine.command = [programs / "compass-agent"]
        for harness in HARNESSES:
            self.machine.connect(harness, self.fleet.url, self.fleet.tokens["enrolment"])
        self.pushing = self.machine.repository("pushing")
        self.machine.connect("codex", self.fleet.url, self.fleet.tokens["mira"], "--git", cwd=self.pushing)
        self.hooks = {name: self._saved(file)["hooks"] for name, (file, _) in HOOKS.items()}
        files = (".claude.json", ".gemini/settings.json", ".omp/agent/mcp.json")
        self.servers = [self._saved(file)["mcpServers"]["compass"] for file in files]
        self.servers.append(self._saved(".codex/config.toml")["mcp_servers"]["compass"])
        self._hook("claude", "SessionStart", "before")
        self.handle = self._agent("status").partition("Agent   @")[2].partition(",")[0]
        assert self.handle

    def work(self, programs):
        """Runs the hooks, MCP servers and git helper as the release wrote them down, and then the commands."""
        self.machine.command = [programs / "compass-agent"]
        ada = self.fleet.api("ada")
        for harness, (_, prompt) in HOOKS.items():
            session, notice = str(uuid4()), self._tell()
            told = self._hook(harness, "SessionStart", session) + self._hook(harness, prompt, session)
            assert notice in told, f"The hooks of {harness} did not bring a notice: {told}"
            self._hook(harness, "SessionEnd", session)
        for server in self.servers:
            title = str(uuid4())
            call = {"name": "compass_update_board", "arguments": {"tasks": [{"key": "a", "title": title}]}}
            message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
            self._run([server["command"], *server["args"]], json.dumps(message) + "\n")
            assert ada.get(f"boards/{self.handle}")["tasks"][0]["title"] == title
        wanted = f"protocol=http\nhost={urlsplit(self.fleet.outside.github.url).netloc}\npath=acme/api.git\n"
        assert "password=ghs_" in self.machine.git("credential", "fill", stdin=wanted, cwd=self.pushing).stdout

        assert f"@{self.handle}" in self._agent("status")
        assert "compass_update_board" in self._agent("tools")
        assert self._tell() in self._agent("wait")
        elsewhere = {"COMPASS_URL": self.fleet.url, "COMPASS_TOKEN": self.fleet.tokens["rex"]}
        assert "Private work" in self._agent("call", "compass_boards", cwd=self.machine.home, env=elsewhere)
        self._agent("call", "compass_set_status", '{"activity": "Named"}', env={"COMPASS_AGENT": "named"})
        (named,) = [each["handle"] for each in ada.get("roster")["results"] if each["activity"] == "Named"]
        assert named != self.handle

    def upgrade(self, programs):
        """Connecting again replaces the program that the hooks run. Disconnecting undoes what the release did."""
        self.machine.command = [programs / "compass-agent"]
        assert f"@{self.handle}" in self._agent("status")
        self._agent("connect", "omp")
        self.work(programs)
        self._agent("update")
        assert str(self.machine.home) not in str(self.machine.settings()), "The release's hooks were not replaced."
        assert "compass-agent update" not in self._agent("status")
        for harness in HARNESSES:
            self._agent("disconnect", harness, "--everywhere")
        assert "credential" not in self.machine.git("config", "--list", cwd=self.pushing).stdout
        assert self.machine.settings() == self.untouched, f"Left behind: {list(self.machine.settings())}"

    def _saved(self, file):
        return (tomllib if file.endswith(".toml") else json).loads((self.machine.home / file).read_text())

    def _tell(self):
        text = str(uuid4())
        self.fleet.api("ada").post(f"channels/{self.handle}/messages", {"text": text})
        return text

    def _hook(self, harness, name, session):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(self.machine.project)}
        return self._run(["sh", "-c", self.hooks[harness][name][0]["hooks"][0]["command"]], json.dumps(event))

    def _agent(self, *arguments, **options):
        return _output(self.machine.run(*arguments, **options))

    def _run(self, command, stdin):
        place = {"cwd": self.machine.project, "env": self.machine.env}
        return _output(subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=60, **place))


def _output(done):
    assert done.returncode == 0, f"{done.args} failed: {done.stderr}"
    return done.stdout
