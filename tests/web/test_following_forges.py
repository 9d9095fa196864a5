"""An open page follows the fakes, through a real web process and worker."""

import pytest
from playwright.sync_api import expect

from forge import tasks
from forge.models import Subscription
from merge_queue.models import MergeQueue
from tests.factories import write_board
from tests.forge.factories import connect, grant
from tests.forge.steps import WEBHOOK_SECRET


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
