"""What Compass costs GitHub, counted at the fake."""

import os

import pytest
import time_machine
from django.utils import timezone

from forge import sweeps
from merge_queue.models import MergeQueue
from tests.fakes.github import limits
from tests.fakes.graph.operation import Operation
from tests.forge.factories import subscribe
from tests.forge.steps import run_refreshes, sweep

# Repositories are swept independently, so by default one is swept and its cost multiplied, which takes far less time.
SWEPT = int(os.environ.get("SWEPT_REPOSITORIES", 1))


@pytest.mark.slow
def test_twenty_quiet_repositories_with_200_open_pull_requests_cost_under_1000_requests_an_hour(tenant, github, repo):
    """At their most expensive: each has a merge queue, and half of its pull requests are stacked."""
    for each in [repo, *(github.add_repo(f"acme/app-{index}") for index in range(1, SWEPT))]:
        each.require_checks("main", "lint")
        for number in range(1, 11):
            each.open_pull_request(base="main" if number % 2 else f"change-{number - 1}").check("lint")
        each.open_issue()
        MergeQueue.objects.create(subscription=subscribe(tenant, each.full_name), provider="github")
    sweep(tenant), run_refreshes(tenant)
    github.log.clear()

    with time_machine.travel(timezone.now()) as clock:
        for _ in range(30):
            clock.shift(sweeps.INTERVAL)
            assert sweep(tenant) + run_refreshes(tenant) == []

    requests = len(github.log) * 20 / SWEPT
    points = sum(limits.cost(Operation(query).fields) for query in github.log.requests("/graphql")) * 20 / SWEPT
    print(f"{requests:.0f} requests and {points:.0f} GraphQL points an hour")
    assert github.log.count("Items") == 2 * SWEPT, "two full passes"
    assert requests < 1000
    assert points < 2500, "half of the smallest budget"
