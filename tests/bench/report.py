"""Times a 30-day report over 200 agents and a million history entries. Run it with `python -m tests.bench.report`."""

import tempfile

import psutil

from tests.bench.servers import forget_own_settings, in_its_process
from tests.bench.work import Compass, in_turns, row
from tests.support.server import Server

QUERY = "since=30d&tz=Europe/Berlin"
SAMPLES = 9


def cpu_seconds(server):
    """Of `serve` and all below it, PostgreSQL included. Other work on the machine moves this less than the clock."""
    serve = psutil.Process(server.process.pid)
    return sum(sum(process.cpu_times()[:4]) for process in [serve, *serve.children(recursive=True)])


def measure(server):
    print("\nFilling a month of history and usage for 200 agents.", flush=True)
    seeded = in_its_process(server, "report_seed")
    compass = Compass(server.port, seeded)
    totals = compass.read(f"report?{QUERY}")["totals"]
    assert totals["agents"] == 200
    assert min(totals["merged"], totals["finished"]) > seeded["entries"] / 17
    print(f"{seeded['entries']:,} entries, {seeded['usage']:,} rows of usage, {totals['merged']:,} merges.")
    print(f"{'':<24}  median      p99      /s")
    for path in ("/api/v1/report", "/report", "/report.csv"):
        began = cpu_seconds(server)
        (times,) = in_turns([lambda _, path=path: compass.page(f"{path}?{QUERY}")], SAMPLES)
        cpu, size = (cpu_seconds(server) - began) / SAMPLES, len(compass.page(f"{path}?{QUERY}"))
        row(path, [times], f"{cpu:.2f} s of CPU, {size / 1000:.0f} kB")


def main():
    forget_own_settings()
    with tempfile.TemporaryDirectory(prefix="compass-bench-") as home:
        server = Server(home, DJANGO_SETTINGS_MODULE="compass.settings")
        try:
            measure(server.start())
        finally:
            server.stop()


if __name__ == "__main__":
    main()
