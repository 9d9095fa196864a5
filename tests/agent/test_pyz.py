import subprocess
import sys
from pathlib import Path

import pytest

from tests.agent.stand_in import KEY, hook_answer

OLDEST_PYTHONS = [*Path.home().glob(".pyenv/versions/3.9*/bin/python"), *Path("/usr/bin").glob("python3.9")]


@pytest.fixture(params=["this Python", "Python 3.9"])
def python(request):
    if request.param == "this Python":
        return sys.executable
    return OLDEST_PYTHONS[0] if OLDEST_PYTHONS else pytest.skip("Python 3.9 is not installed.")


def test_the_one_file_connects_on_the_standard_library_alone_and_may_then_be_deleted(machine, stand_in, python):
    machine.use_pyz(python)
    stand_in.routes["hooks"] = hook_answer({"context": "Hello"})

    for harness in ("codex", "omp"):
        machine.connect(harness, stand_in.url, KEY)
    Path(machine.command[-1]).unlink()
    machine.command = [machine.installed]

    assert machine.hook("omp", "session_start") == {"context": "Hello"}
    assert "compass_update_board" in (machine.home / ".codex/skills/compass/SKILL.md").read_text()
    assert "Nothing needed changing." in machine.connect("codex", stand_in.url, KEY)
    assert [machine.run("disconnect", harness).returncode for harness in ("codex", "omp")] == [0, 0]
    assert machine.settings() == {}


def test_a_projects_own_modules_do_not_shadow_the_hooks(machine, stand_in):
    machine.connect("codex", stand_in.url, KEY)
    (machine.project / "json.py").write_text("raise SystemExit(2)")
    env = machine.env | {"PYTHONPATH": str(machine.project)}

    done = subprocess.run(
        [machine.installed, "hook", "codex"], cwd=machine.project, env=env, input=b"", capture_output=True
    )

    assert (done.returncode, done.stdout) == (0, b"{}\n")
