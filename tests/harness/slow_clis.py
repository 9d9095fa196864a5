"""The real coding agents that only `make test-harnesses` installs and runs."""

import json

from tests.harness.real_clis import PROGRAMS, Cli
from tests.harness.scripted_model import CHILD_TASK, Call
from tests.harness.terminal import Terminal

FOLDER = PROGRAMS.parents[1] / "slow"


def own(name, /, **arguments):
    return Call(name, arguments, group=None)


class SlowCli(Cli):
    executable: str  # A pattern under node_modules. The commands in .bin are stubs until an install script has run.
    terminal_flags = ()
    ready: str  # On the screen once it takes input.
    asks: str  # On the screen during a permission prompt.
    refused: str  # On the screen once it takes input again after Escape at that prompt.
    compacted: str  # On the screen after /compact.
    delegate: Call  # Gives CHILD_TASK to a subagent, as "Count".
    child_done = "There are none."

    def __init__(self, machine, model):
        assert self.program, f"{self.name} is not installed. Run `make test-harnesses`."
        super().__init__(machine, model)
        # Whatever it tries to fetch in spite of its settings goes to the scripted model, which refuses to be a proxy.
        self.env = {"HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1,localhost"}

    @property
    def program(self):
        return min((FOLDER / "node_modules").glob(self.executable), key=lambda path: len(str(path)), default=None)

    @staticmethod
    def shell(command):
        return own("bash", command=command, description="Run it")

    @property
    def work(self):
        return self.shell("true")

    def terminal(self):
        return Terminal([self.program, *self.terminal_flags], self.machine.project, self.variables)


class OhMyPi(SlowCli):
    name = "omp"
    executable = "@oven/bun-*/bin/bun"
    script = FOLDER / "node_modules/@oh-my-pi/pi-coding-agent/dist/cli.js"
    arguments = (script, "--model", "loopback/scripted", "-p")
    terminal_flags = (*arguments[:-1], "--approval-mode", "write")
    ready = "scripted"
    asks = "Approve"
    refused = "Refused."
    compacted = "Board store"
    delegate = own("task", context="None.", tasks=[{"name": "Count", "task": CHILD_TASK}])
    child_done = own("yield", data={"files": 0})

    def __init__(self, machine, model):
        super().__init__(machine, model)
        provider = {"baseUrl": f"{model.url}/v1", "api": "openai-completions", "auth": "none"}
        providers = {"loopback": provider | {"models": [{"id": "scripted"}]}}
        machine.save(".omp/agent/models.yml", json.dumps({"providers": providers}))
        settings = {"startup": {"checkUpdate": False, "setupWizard": False}, "async": {"enabled": False}}
        machine.save(".omp/agent/config.yml", json.dumps(settings | {"compaction": {"keepRecentTokens": 1}}))

    def plan(self, done, active):
        return [own("todo", op="init", items=[done, active]), own("todo", op="done", task=done)]


class OpenCode(SlowCli):
    name = "opencode"
    executable = "opencode-*/bin/opencode"
    arguments = ("run",)
    ready = "Ask anything"
    asks = "Permission required"
    refused = "touch refused"
    compacted = "Compaction · scripted ·"
    delegate = own("task", description="Count", prompt=CHILD_TASK, subagent_type="general")

    def __init__(self, machine, model):
        super().__init__(machine, model)
        self.env |= {f"OPENCODE_DISABLE_{each}": "1" for each in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS")}
        self.env["npm_config_offline"] = "true"  # It installs its plugins' types at every start.
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{model.url}/v1"}}
        settings = {
            "model": "loopback/scripted",
            "provider": {"loopback": provider | {"models": {"scripted": {}}}},
            "permission": {"*": "ask", "task": "allow", "todowrite": "allow", "bash": {"true": "allow"}},
        }
        machine.save(".config/opencode/opencode.json", json.dumps(settings))

    def plan(self, done, active):
        statuses = {done: "completed", active: "in_progress"}
        return [own("todowrite", todos=[{"content": t, "status": s, "priority": "low"} for t, s in statuses.items()])]


class Copilot(SlowCli):
    name = "copilot"
    executable = "@github/copilot-*/copilot"
    terminal_flags = ("--allow-tool", "compass")
    arguments = (*terminal_flags, "--allow-tool", "shell", "-p")
    ready = "/ commands"
    asks = "Do you want to"
    refused = ready
    delegate = own("task", name="count", description="Count", prompt=CHILD_TASK, agent_type="general-purpose")

    def __init__(self, machine, model):
        super().__init__(machine, model)
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1",
            "COPILOT_MODEL": "gpt-4.1",
            "COPILOT_PKG_CACHE_HOME": str(FOLDER / "copilot"),  # It unpacks itself, which once is enough for.
        }
        machine.save(".copilot/config.json", json.dumps({"trustedFolders": [str(machine.root)]}))

    def plan(self, done, active):
        rows = f"('z', '{done}', 'done'), ('a', '{active}', 'in_progress')"
        return [own("sql", description="Plan", query=f"INSERT INTO todos (id, title, status) VALUES {rows}")]


SLOW_CLIS = [OhMyPi, OpenCode, Copilot]
