import subprocess
import sys
from pathlib import Path

import pytest

OLDEST_PYTHONS = [*Path.home().glob(".pyenv/versions/3.9*/bin/python"), *Path("/usr/bin").glob("python3.9")]


@pytest.fixture(params=["this Python", "Python 3.9"])
def python(request):
    if request.param == "this Python":
        return sys.executable
    return OLDEST_PYTHONS[0] if OLDEST_PYTHONS else pytest.skip("Python 3.9 is not installed.")


def test_the_one_file_connects_on_the_standard_library_alone_and_may_then_be_deleted(
    machine, server, enrolment_key, python
):
    machine.use_pyz(python)

    for harness in ("codex", "omp"):
        machine.connect(harness, server.url, enrolment_key)
    Path(machine.command[-1]).unlink()
    machine.command = [machine.installed]

    assert "You are @api." in machine.hook("omp", "session_start")["context"]
    assert "compass_update_board" in (machine.home / ".codex/skills/compass/SKILL.md").read_text()
    assert "Nothing needed changing." in machine.connect("codex", server.url, enrolment_key)
    assert [machine.run("disconnect", harness).returncode for harness in ("codex", "omp")] == [0, 0]
    assert machine.settings() == {}


def test_a_projects_own_modules_do_not_shadow_the_hooks(machine, server, enrolment_key):
    machine.connect("codex", server.url, enrolment_key)
    (machine.project / "json.py").write_text("raise SystemExit(2)")
    env = machine.env | {"PYTHONPATH": str(machine.project)}

    done = subprocess.run(
        [machine.installed, "hook", "codex"], cwd=machine.project, env=env, input=b"", capture_output=True
    )

    assert (done.returncode, done.stdout) == (0, b"{}\n")
