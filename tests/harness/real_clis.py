"""Runs the real coding agents offline. Telling them about Compass is left to `compass-agent connect`."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness.scripted_model import Call
from tests.harness.terminal import Terminal

PROGRAMS = Path(__file__).parents[2] / ".harnesses/node_modules/.bin"

CODEX_CONFIG = """\
model = "scripted"
model_provider = "loopback"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
tools.update_plan.enabled = true
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false

[model_providers.loopback]
name = "loopback"
base_url = "{url}/v1"
env_key = "MODEL_KEY"
wire_api = "responses"

[projects."{project}"]
trust_level = "trusted"
"""


class Cli:
    name: str
    arguments: tuple[str, ...]
    work: Call  # A harmless tool of its own.

    def __init__(self, machine, model):
        if not shutil.which("node"):
            pytest.skip(f"Node.js is not installed, and {self.name} needs it.")
        if not (self.program and self.program.exists()):
            pytest.skip(f"{self.name} is not installed. Run .ci/harnesses.")
        self.machine, self.model = machine, model

    @property
    def program(self):
        return PROGRAMS / self.name

    @property
    def variables(self):
        return self.machine.env | {"PATH": f"{PROGRAMS}:{self.machine.env['PATH']}"} | self.env

    def converse(self, *steps, cwd=None, flags=(), status=0):
        """Runs one turn, and returns what the model was sent at each step."""
        self.model.play(*steps)
        done = subprocess.run(
            [self.program, *flags, *self.arguments, "Do the work."],
            cwd=cwd or self.machine.project,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, done.stdout + done.stderr
        self.output, self.errors = done.stdout, done.stderr
        return self.model.prompts


class Claude(Cli):
    name = "claude"
    work = Call("Bash", {"command": "true"}, group=None)
    arguments = ("--permission-mode", "default", "-p")

    def __init__(self, machine, model):
        super().__init__(machine, model)
        self.env = {
            "ANTHROPIC_API_KEY": "unused",
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_MODEL": "claude-sonnet-4-5",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            # It defers tools by default only at Anthropic's own address, which is where people run it.
            "ENABLE_TOOL_SEARCH": "true",
        }
        answered = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": ["unused"]},
            "projects": {str(machine.project): {"hasTrustDialogAccepted": True}},
        }
        machine.save(".claude.json", json.dumps(answered, indent=2))

    @property
    def program(self):
        # The command in .bin is a stub until the package's install script has run, and .ci/harnesses runs none.
        return next(PROGRAMS.parent.glob("@anthropic-ai/claude-code-*/claude"), None)

    def plan(self, done, active):
        return [
            *(Call("TaskCreate", {"subject": title, "description": "Unsent."}, None) for title in (done, active)),
            Call("TaskUpdate", {"taskId": "1", "status": "completed"}, None),
            Call("TaskUpdate", {"taskId": "2", "status": "in_progress"}, None),
        ]

    def terminal(self, *flags, cwd=None):
        command = [self.program, "--permission-mode", "default", *flags]
        return Terminal(command, cwd or self.machine.project, self.variables)


class Codex(Cli):
    name = "codex"
    work = Call("exec_command", {"cmd": "true"}, group=None)
    # The last flag stands in for a person approving the hooks with /hooks.
    arguments = ("exec", "--skip-git-repo-check", "--json", "--dangerously-bypass-hook-trust")

    def __init__(self, machine, model):
        super().__init__(machine, model)
        self.env = {"MODEL_KEY": "unused"}
        machine.save(".codex/config.toml", CODEX_CONFIG.format(url=model.url, project=machine.project))

    def plan(self, done, active):
        plan = [{"step": done, "status": "completed"}, {"step": active, "status": "in_progress"}]
        return [Call("update_plan", {"plan": plan}, None)]

    def terminal(self, prompt):
        """The prompt is an argument, because Codex takes fast typing for a paste, in which Enter starts a new line."""
        flags = ["--dangerously-bypass-hook-trust", "--ask-for-approval", "on-request", "--sandbox", "read-only"]
        return Terminal([self.program, *flags, prompt], self.machine.project, self.variables)


class Gemini(Cli):
    name = "gemini"
    work = Call("list_directory", {"dir_path": "."}, group=None)
    arguments = ("--allowed-tools", "write_todos", "-m", "gemini-2.5-flash", "-p")

    def __init__(self, machine, model):
        super().__init__(machine, model)
        self.env = {"GEMINI_API_KEY": "unused", "GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_CLI_NO_RELAUNCH": "true"}
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        machine.save(".gemini/settings.json", json.dumps(settings, indent=2))
        machine.save(".gemini/trustedFolders.json", json.dumps({str(machine.root): "TRUST_FOLDER"}))

    def plan(self, done, active):
        todos = [{"description": done, "status": "completed"}, {"description": active, "status": "in_progress"}]
        return [Call("write_todos", {"todos": todos}, None)]


CLIS = [Claude, Codex, Gemini]
