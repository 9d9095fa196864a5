import pytest

from tests.asks.samples import ask
from tests.factories import AgentFactory, write_board
from tests.forge.factories import grant, pull_request
from tests.support.queries import recorded_queries

# Each includes setting the tenant and finding the token.
PINNED = {"patch": 9, "board": 7, "all": 9, "search": 10, "roster": 8, "fleet page": 16, "agent page": 26}


@pytest.mark.parametrize("size", [2, pytest.param(200, marks=pytest.mark.slow)])
def test_the_number_of_queries_does_not_grow_with_the_fleet(api, visitor, tenant, user, size, time_machine):
    time_machine.move_to("2030-01-01", tick=False)
    grant(user, "a/b")
    agents = [AgentFactory(owner=user) for _ in range(size)]
    for number, agent in enumerate(agents, 1):
        tasks = [{"key": f"t{n}", "title": "Store", "refs": [f"a/b#{number}{n}"]} for n in range(min(size, 10))]
        write_board(agent, tasks=tasks)
        pull_request(tenant, f"a/b#{number}0", owner=agent)
    person, writer = visitor(user), api(agents[0])
    ask(writer)
    calls = {
        "patch": lambda: writer.patch("boards/me", {"tasks": tasks, "focus": "t0"}),
        "board": lambda: api(user).get(f"boards/{agents[0]}"),
        "all": lambda: api(user).get("boards", limit=100),
        "search": lambda: api(user).get("boards", query="store", state="active", limit=100),
        "roster": lambda: api(user).get("roster"),
        "fleet page": lambda: person.get("/fleet").raise_for_status(),
        "agent page": lambda: person.get(f"/agents/{agents[0]}").raise_for_status(),
    }
    counts = {}
    for name, call in calls.items():
        with recorded_queries() as queries:
            call()
        counts[name] = len(queries)
    fills_a_page = size > 100  # It then does not look for dormant agents.
    assert counts == PINNED | {name: PINNED[name] - fills_a_page for name in ("all", "search")}


def test_a_page_of_boards_is_clamped_to_100(api, user):
    for _ in range(101):
        AgentFactory(owner=user)
    page = api(user).get("boards", limit=5000)
    assert (len(page["results"]), page["next"] is None) == (100, False)
