"""`python -m tests.bench.aged` times each read on 30 agents alone, and on the same 30 beside a year's leftovers."""

from contextlib import ExitStack
from functools import partial

from tests.bench.servers import forget_own_settings, start
from tests.bench.work import in_turns, row

LIVE, OLD = 30, 3000

ROUTES = [
    *("roster", "inbox", "boards", "boards?query=quokka", "boards?query=importer", "overlaps", "usage", "issues"),
    # A page of each of these is full on both fleets.
    *(
        "channels?limit=20",
        "asks?limit=3",
        "asks?state=open",
        "inbox?limit=3",
        "pull-requests?limit=50",
        "history?limit=50",
    ),
    *("channels/team/messages?limit=1", "channels/team/messages?limit=1&topic=general", "channels/team/topics"),
    "report?since=2d",  # Old agents' work ends before that.
]
TOOLS = {
    "compass_roster": {},
    "compass_tree": {},
    "compass_boards": {"query": "importer"},
    "compass_history": {},
    "comms_list_messages": {},
}
PAGES = [
    *("/", "/fleet", "/agents/agent0", "/bridge", "/bridge/issues", "/history", "/report?since=2d"),
    *("/search?q=importer", "/search?q=nothing", "/channels", "/channels/agent0", "/channels/team"),
    *("/settings/agents", "/settings/cost"),
]


def calls(compass):
    """Each takes the number of a task, by name."""
    return {
        **{name: getattr(compass, name) for name in ("patch", "hook", "board")},
        **{route: partial(lambda route, _: compass.read(route), route) for route in ROUTES},
        **{name: partial(lambda name, _: compass.tool(0, name, TOOLS[name]), name) for name in TOOLS},
        **{path: partial(lambda path, _: compass.page(path), path) for path in PAGES},
    }


def measure():
    with ExitStack() as stack:
        young, aged = (calls(start(stack, LIVE, old)) for old in (0, OLD))
        print(f"\n{'':<32}{'young':>26} |{'aged':>26}")
        for name in young:
            times = in_turns([young[name], aged[name]], 40)
            row(name, times, f"{times[1].median / times[0].median:.2f} times as long")


if __name__ == "__main__":
    forget_own_settings()
    measure()
