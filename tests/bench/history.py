"""Times what history adds to a patch, and the inbox after an absence. `python -m tests.bench.history` runs it alone."""

import argparse
from contextlib import ExitStack
from datetime import UTC, datetime

from tests.bench.servers import forget_own_settings, in_its_process, start
from tests.bench.work import in_turns, row

ENTRIES = 240_000
SAMPLES = 600


def patches(compass):
    """Both patches rewrite a task's note and name its state. Only a state that differs makes an entry.

    That patch also pays for all else that a change of state sets off, so the difference is at most history's.
    """

    began = datetime.now(UTC).isoformat()

    def patch(task, number, state):
        change = {"key": f"t{task}", "note": f"Step {number}.", "state": state}
        compass.json("PATCH", "/api/v1/boards/me", {"tasks": [change]}, compass.agent_of(task))

    def entries_of(task):
        query = f"history?agent=agent{task}&kind=task_state_changed&since={began}&limit=500"
        return len(compass.read(query)["results"])

    same, changed = in_turns(
        [lambda number: patch(1, number, "active"), lambda number: patch(2, number, ("parked", "active")[number % 2])],
        SAMPLES,
    )
    assert (entries_of(1), entries_of(2)) == (0, 500)
    row("patch with no entry", [same])
    row("  with an entry", [changed], f"{changed.median / same.median - 1:+.1%}")


def inbox(compass):
    assert b'id="missed"' not in compass.page("/")
    row("inbox", in_turns([lambda _: compass.page("/")], 20))
    written = in_its_process(compass.server, "past", "operator", str(ENTRIES))
    assert f"{written['finished']} finished".encode() in compass.page("/")
    remark = f"{written['entries']} entries and {written['usage']} rows of usage"
    row("  after a week away", in_turns([lambda _: compass.page("/")], 20), remark)


def measure(compass):
    """It comes last, since it leaves the tables full. The patches are timed against those."""
    inbox(compass)
    patches(compass)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=20)
    size = parser.parse_args().agents
    forget_own_settings()
    with ExitStack() as stack:
        measure(start(stack, size))
