"""Starts real servers, seeds them through the services, and prints how fast they are."""

import argparse
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial

import psutil

from tests.bench import aged, history, live
from tests.bench.paperclip import Paperclip
from tests.bench.servers import forget_own_settings, in_its_process, start
from tests.bench.work import Times, in_turns, row, writes_a_second

SAMPLES = {"patch": 300, "board": 300, "roster": 60, "all_tasks": 10, "search": 60}
ONLY_COMPASS = {"roster_page": 60, "inbox": 30, "inbox_page": 30, "hook": 300}
PAGES = ["/", "/fleet", "/agents/agent0", "/bridge", "/channels/agent0", "/settings/agents"]


def megabytes(compass):
    """The proportional set size of `serve` and all below it, PostgreSQL and Redis included."""
    serve = psutil.Process(compass.server.process.pid)
    return sum(process.memory_full_info().pss for process in [serve, *serve.children(recursive=True)]) / 1e6


def compare(sides, samples, remark):
    print(f"\n{'':<32}{' |'.join(['  median      p99      /s '] * len(sides))}")
    for name, count in samples.items():
        times = in_turns([getattr(side, name) for side in sides], count)
        row(name.replace("_", " "), times, remark.format(times[-1].median / times[0].median) * (len(sides) > 1))
    rates = [writes_a_second(side.patch, range(800)) for side in sides]
    row("8 writers", [f"{rate:26.0f}" for rate in rates])


def small_only(compass):
    print()
    rest, mcp = in_turns([compass.patch, compass.mcp_update], 300)
    row("patch", [rest])
    row("  straight to PostgreSQL", [Times(in_its_process(compass.server, "floor", compass.agents[0], "t0"))])
    row("  as an MCP call", [mcp], f"{mcp.median / rest.median:.2f} times the patch")
    for path in PAGES:
        row(f"page {path}", in_turns([lambda _, path=path: compass.page(path)], 20))
    row(f"patch to {live.SOCKETS} sockets", [live.fan_out(compass)])
    (idle,), (busy, rate, lost) = in_turns([compass.roster], 60), live.under_load(compass)
    row(
        "roster under load",
        [busy],
        f"{busy.median / idle.median:.1f} times idle; {rate:.0f} writes/s; {lost} events lost",
    )
    shown, requests, kilobytes = live.in_the_browser(compass, compass.server.url)
    row(
        "patch to open page",
        [shown],
        f"{requests:.1f} requests/s at 50 patches/s; {kilobytes:.0f} kB of script and style",
    )


def soak(compass, patches):
    sizes = [megabytes(compass)]
    for _ in range(5):
        writes_a_second(partial(compass.patch, text="Soak."), [task % 2000 for task in range(patches // 5)])
        sizes.append(megabytes(compass))
    print(f"Memory over {patches} patches: {', '.join(f'{size:.0f}' for size in sizes)} MB")


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--paperclip-port", type=int, help="also time a running Paperclip")
    parser.add_argument("--small", action="store_true", help="leave out the aged fleet, and that of ten times the size")
    parser.add_argument("--soak", type=int, default=0, metavar="PATCHES", help="then watch memory over so many patches")
    options = parser.parse_args()
    forget_own_settings()
    with ExitStack() as stack:
        compass = start(stack, 200)
        print(f"Memory, idle: {megabytes(compass):.0f} MB")
        with ExitStack() as only_here:
            sides = [compass] if options.small else [compass, start(only_here, 2000)]
            compare(sides, SAMPLES | ONLY_COMPASS, "{:.2f} times as long at ten times the size")
        small_only(compass)
        if options.paperclip_port:
            peer = Paperclip(options.paperclip_port, 200)
            time.sleep(65)  # For autovacuum to analyse its rows.
            compare([compass, peer], SAMPLES, "Compass is {:.1f} times as fast as Paperclip")
        if options.soak:
            soak(compass, options.soak)
        print(f"Memory, after all of it: {megabytes(compass):.0f} MB\n", flush=True)
        history.measure(compass)
    subprocess.run([sys.executable, "-m", "tests.bench.report"], check=True)
    subprocess.run([sys.executable, "-m", "tests.bench.overlaps"], check=True)
    if not options.small:
        aged.measure()
    subprocess.run([sys.executable, "-m", "tests.agent.hook_benchmark"], check=True)


main()
