import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from playwright.sync_api import expect

from tests.support.clients import Tools

CHECKOUT = Path(__file__).parents[2]


def test_a_built_wheel_serves_outside_the_checkout(tmp_path, installation, browser):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    venv.create(tmp_path / "venv")
    uv, python = shutil.which("uv", path=Path(sys.executable).parent), tmp_path / "venv/bin/python"
    install = [uv, "pip", "install", "--quiet", "--offline", "--no-deps", "--python", python, *tmp_path.glob("*.whl")]
    subprocess.run(install, check=True)
    # Borrows the dependencies. A folder named in a .pth file has its own ones ignored, so the checkout stays out.
    (next(tmp_path.glob("venv/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    found = subprocess.run([python, "-c", "import boards; print(boards.__file__)"], cwd=tmp_path, capture_output=True)
    assert found.stdout.decode().startswith(str(tmp_path))

    server = installation(program=python.with_name("compass")).start()
    token = json.loads(server.run("create_agent", "mira", "--owner", "admin", "--json").stdout)["token"]
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server.first_link)
        page.goto(f"{server.url}/agents/mira")
        page.wait_for_selector("body[data-live]")
        Tools(token, server.url).call_with_official_client(
            "compass_update_board", tasks=[{"key": "a", "title": "Hello"}]
        )
        expect(page.locator("#task-a")).to_contain_text("Hello")
