"""An open page follows the fakes, through a real web process and worker."""

from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from forge import tasks
from forge.models import PullRequest, Subscription
from merge_queue.models import MergeQueue
from tests.factories import write_board
from tests.fakes import faults
from tests.forge.factories import connect, grant
from tests.forge.steps import WEBHOOK_SECRET, sweep


@pytest.fixture(params=["webhooks", "sweeps"])
def follow(request, server, open_page, tenant, user, agent):
    def start(fake, service, ref):
        grant(user, "acme/api"), grant(user, "ENG")
        write_board(agent, tasks=[{"key": "a", "title": "Work", "refs": [ref]}])
        page = open_page(user, "/agents/mira")
        if request.param == "webhooks":
            fake.outbox.connect(f"{server.url}/webhooks/{service}/{tenant.slug}", WEBHOOK_SECRET)

        def shows(*texts):
            if request.param == "sweeps":
                tasks.sweep_subscription.delay(tenant.pk, Subscription.objects.get().pk)
            for text in texts:
                expect(page.locator("#task-a .line")).to_contain_text(text)

        return shows

    return start


def test_a_pull_request_from_draft_to_merged(tenant, github, trunk, repo, follow):
    repo.require_checks("main", "lint")
    connect(tenant, "trunk", api_url=trunk.api_url, secret=trunk.token)
    MergeQueue.objects.create(subscription=Subscription.objects.get(), provider="trunk")
    queue, shows = trunk.add_queue("acme/api"), follow(github, "github", "acme/api#1")

    pr = repo.open_pull_request(draft=True)
    shows("draft")
    pr.mark_ready(), pr.check("lint", "failure")
    shows("checks failed", "lint failed")
    pr.check("lint"), pr.review("ann")
    shows("awaiting enqueue", "approved by ann")
    pr.push(), pr.check("lint")
    shows("awaiting review", "stale approval")
    pr.review("ann")
    shows("awaiting enqueue")
    queue.set(pr.number, "testing", sha=pr.head_sha), pr.status("Trunk Merge Queue", "pending")
    shows("queued")
    queue.set(pr.number, "merged"), pr.merge()
    shows("merged into main")


def test_a_linear_issue_from_todo_to_done(linear, team, follow):
    shows = follow(linear, "linear", "ENG-1")
    issue = team.create_issue()
    shows("Todo")
    for status in ("In Progress", "In Review", "Done"):
        issue.move_to(status)
        shows(status)


def test_while_github_is_down_everything_stays_and_says_how_old_it_is(
    tenant, github, repo, user, agent, open_page, tools
):
    grant(user, "acme/api"), repo.require_approvals("main", 2), repo.open_pull_request().review("ann")
    write_board(agent, tasks=[{"key": "a", "title": "Work", "refs": ["acme/api#1"]}])
    sweep(tenant)
    page = open_page(user, "/")
    expect(page.locator("main")).to_contain_text("1 of 2 approvals")
    expect(page.locator("main")).not_to_contain_text("as of")
    assert "as_of" not in tools(agent).call("compass_boards")

    PullRequest.objects.update(observed_at=timezone.now() - timedelta(hours=2))
    github.inject(faults.html(), times=None)
    assert sweep(tenant)
    for path in ("/", "/agents/mira", "/bridge"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text("1 of 2 approvals")
        expect(page.locator("main")).to_contain_text("as of 2")
    assert "as_of" in tools(agent).call("compass_boards")
