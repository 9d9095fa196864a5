"""A real web process and worker, with the fakes on the other side."""

import pytest

from forge import tasks
from forge.models import PendingRefresh, Subscription
from merge_queue.models import MergeQueue
from tests.factories import UserFactory, write_board
from tests.fakes import faults
from tests.forge.factories import connect, grant, issue
from tests.forge.steps import WEBHOOK_SECRET, stored, sweep
from tests.support.clients import eventually


def sweep_in_the_worker(tenant):
    tasks.sweep_subscription.delay(tenant.pk, Subscription.objects.get().pk)


@pytest.fixture(params=["webhooks", "sweeps"])
def follow(request, server, tenant, user, api, open_socket):
    """follow(fake, service, route) gives a function that waits for `forge_changed` to bring the row to a state."""
    grant(user, "acme/api"), grant(user, "ENG")
    socket = open_socket(user)

    def start(fake, service, route):
        if request.param == "webhooks":
            fake.outbox.connect(f"{server.url}/webhooks/{service}/{tenant.slug}", WEBHOOK_SECRET)

        def reaches(*, by_sweep=request.param == "sweeps", **state):
            if by_sweep:
                sweep_in_the_worker(tenant)
            socket.until("forge_changed")
            while not api(user, server.url).get(route)["results"][0].items() >= state.items():
                socket.until("forge_changed")

        return reaches

    return start


def test_a_pull_request_goes_from_draft_to_merged(tenant, github, trunk, repo, follow):
    repo.require_checks("main", "lint")
    connect(tenant, "trunk", api_url=trunk.api_url, secret=trunk.token)
    MergeQueue.objects.create(subscription=Subscription.objects.get(), provider="trunk")
    queue, reaches = trunk.add_queue("acme/api"), follow(github, "github", "pull-requests")

    pr = repo.open_pull_request(draft=True)
    reaches(gate="draft")
    pr.mark_ready(), pr.check("lint", "failure")
    reaches(gate="checks_failed", gate_reason="lint failed")
    pr.check("lint"), pr.review("ann")
    reaches(gate="awaiting_enqueue")
    pr.push(), pr.check("lint")
    reaches(gate="awaiting_review", stale_approval=True)
    pr.review("ann")
    reaches(gate="awaiting_enqueue", stale_approval=False)
    queue.set(pr.number, "testing", sha=pr.head_sha), pr.status("Trunk Merge Queue", "pending")
    reaches(gate="queued", merge_queue_state="testing")
    queue.set(pr.number, "merged"), pr.merge()
    reaches(gate="merged", forge_state="merged")


def test_a_linear_issue_goes_from_todo_to_done(linear, team, follow):
    reaches = follow(linear, "linear", "issues")
    issue = team.create_issue()
    reaches(issue_state="todo")
    for status, state in {"In Progress": "in_progress", "In Review": "in_review", "Done": "done"}.items():
        issue.move_to(status)
        reaches(issue_state=state, tracker_status=status)


def test_fifty_webhooks_about_one_pull_request_cost_at_most_three_refreshes(server, tenant, github, repo):
    pr = repo.open_pull_request()
    sweep(tenant)
    github.log.clear()
    github.outbox.connect(f"{server.url}/webhooks/github/{tenant.slug}", WEBHOOK_SECRET)
    for number in range(25):
        pr.status(f"shard {number}"), pr.edit(title=f"Take {number}")
    eventually(lambda: not PendingRefresh.objects.exists())
    assert [status for _, status in github.outbox.sent] == [200] * 50
    assert (stored(pr).title, len(stored(pr).checks)) == ("Take 24", 25)
    print(f"{len(github.log)} requests, {github.log.count('Items')} of them refreshes")
    assert github.log.count("Items") <= 3


def test_boards_are_written_and_read_while_github_hangs_and_cost_it_nothing(server, api, tenant, github, repo, agent):
    pr = repo.open_pull_request()
    grant(agent)
    write_board(agent, tasks=[{"key": "a", "title": "A", "primary_ref": pr.ref}])
    with github.inject(faults.hang(), when="Items") as hanging:
        sweep_in_the_worker(tenant)
        assert hanging.reached.wait(20)
        github.log.clear()
        api(agent, server.url).patch("boards/me", {"focus": "a"})
        assert api(agent, server.url).get("boards/me")["focus"] == "a"
        assert len(github.log) == 0
    eventually(lambda: Subscription.objects.get().last_success_at)


def test_forge_changed_reaches_only_users_who_may_read_the_ref(tenant, user, agent, open_socket):
    outsider = UserFactory(tenant=tenant)
    grant(user, "acme/*"), grant(user, "ENG"), grant(outsider, "ENG")
    insiders, outsiders, agents = (open_socket(each) for each in (user, outsider, agent))
    issue(tenant, "acme/api#1"), issue(tenant, "ENG-1")
    write_board(agent, focus="")
    assert insiders.until("forge_changed")[-1]["ref"] == "acme/api#1"
    assert outsiders.until("forge_changed")[-1]["ref"] == "ENG-1"
    assert "forge_changed" not in [event["type"] for event in agents.until("board_changed")]
