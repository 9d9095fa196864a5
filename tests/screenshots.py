"""Takes the README's pictures of the sample fleet."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.server import Server

IMAGES = Path(__file__).parents[1] / "docs/images"
PICTURES = {"inbox": ("/", "light"), "board": ("/agents/invoices", "dark"), "report": ("/report", "light")}

with ExitStack() as stack:
    server = Server(stack.enter_context(tempfile.TemporaryDirectory()), "--demo")
    stack.callback(server.stop)
    browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1280, "height": 760})
    page.goto(server.start().first_link)
    for name, (path, scheme) in PICTURES.items():
        page.emulate_media(color_scheme=scheme)
        page.goto(server.url + path)
        page.wait_for_selector("body[data-live]")
        page.screenshot(path=IMAGES / f"{name}.png")
