"""Measurements with sockets and a browser open."""

import gzip
import itertools
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.bench.work import Times, in_turns, milliseconds

SOCKETS = 200


@contextmanager
def sockets(compass):
    """Gives a function that waits for every socket to have had that many events, and says how many they had."""
    command = [sys.executable, "-m", "tests.bench.sockets", str(compass.port), *compass.agents[:SOCKETS]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def received(count):
            print(count, file=process.stdin, flush=True)
            return int(process.stdout.readline())

        process.stdout.readline()
        yield received


def fan_out(compass):
    """From sending a patch until the last socket has its event."""
    with sockets(compass) as received:
        return in_turns([lambda number: (compass.patch(number), received(number + 1))], 100)[0]


def under_load(compass, seconds=10):
    """The roster's times, the writes a second and the events lost, with eight writers and every socket open."""
    tasks, stop = itertools.count(), threading.Event()

    def write(_):
        written = 0
        while not stop.is_set():
            compass.patch(next(tasks) % 2000)
            written += 1
        return written

    with sockets(compass) as received, ThreadPoolExecutor(8) as pool:
        writers, samples, end = pool.map(write, range(8)), [], time.monotonic() + seconds
        while time.monotonic() < end:
            samples.append(milliseconds(compass.roster))
            time.sleep(0.1)
        stop.set()
        written = sum(writers)
        return Times(samples), written / seconds, written - received(written)


def in_the_browser(compass, url):
    """From a patch to its text on the page; the page's requests a second at 50 patches a second; its assets in kB."""
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_context()
        context.add_cookies([{"name": "compass_session", "value": compass.cookie, "url": url}])
        page, responses = context.new_page(), []
        page.on("response", lambda response: responses.append(response))
        page.goto(f"{url}/agents/agent1")
        page.wait_for_selector("body[data-live]")
        assets = [each.body() for each in responses if each.request.resource_type in ("script", "stylesheet")]

        def show(number):
            compass.patch(1, f"Shown {number}.")
            page.wait_for_function(
                "text => document.querySelector('#task-t1').textContent.includes(text)", arg=f"Shown {number}."
            )

        samples = [page.wait_for_timeout(1100) or milliseconds(show, number) for number in range(12)]
        responses.clear()
        start = time.monotonic()
        for number in range(500):
            compass.patch(number)
            time.sleep(max(0, start + (number + 1) / 50 - time.monotonic()))
        page.evaluate("0")  # Lets the driver hand over the responses that it has seen.
        rate = len(responses) / (time.monotonic() - start)
        return Times(samples), rate, sum(len(gzip.compress(asset)) for asset in assets) / 1000
