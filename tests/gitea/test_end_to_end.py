"""A real Gitea, web process and worker. After the first sweep, only Gitea's own webhooks tell Compass of a change."""

from django.utils import timezone
from time_machine import travel

from mirroring import lease, tasks
from mirroring.models import Mirror
from tests.asks.samples import answer, ask
from tests.fakes import faults
from tests.forge.steps import WEBHOOK_SECRET, sweep
from tests.gitea.site import PullRequest
from tests.mirroring.forges import doomed_worker
from tests.support import tasks as held
from tests.support.clients import eventually


def test_an_agents_pull_request_goes_from_a_failed_check_to_merged(
    server, gitea, gitea_repo, tenant, tenant_admin, user, agent, api, tools, monkeypatch
):
    repo, call = gitea_repo, tools(agent, server.url).call
    repo.require_checks("main", "lint"), repo.require_approvals("main"), repo.branch("fix")
    api(tenant_admin).put("mirror-settings", {"repo": repo.full_name, "mode": "auto"})
    issue = repo.open_issue()
    repo.send_webhooks(f"{server.url}/webhooks/gitea/{tenant.slug}", WEBHOOK_SECRET)
    assert sweep(tenant) == []

    def board_shows(item, **state):
        def entries():
            return api(agent, server.url).get("boards/me")["refs"]

        eventually(lambda: any(each.items() >= {"ref": item.ref, **state}.items() for each in entries()), 60)

    call("forge_create_pull_request", repo=repo.full_name, title="Fix", head="fix", issue=issue.ref, draft=False)
    pr = PullRequest(repo, 2)
    api(agent).patch(
        "boards/me", {"tasks": [{"key": "fix", "title": "Fix", "primary_ref": pr.ref, "refs": [issue.ref]}]}
    )
    board_shows(pr, owned=True, gate="checks_pending")
    pr.status("lint", "failure")
    board_shows(pr, gate="checks_failed", gate_reason="lint failed")
    pr.push(), pr.status("lint"), pr.review("ann", "changes_requested", body="Which lock?")
    board_shows(pr, gate="changes_requested", gate_reason="ann asked for changes")
    assert "Which lock?" in call("forge_get_pull_request", ref=pr.ref)

    # The mirror's task goes to a worker of its own, which is killed after Gitea has the comment but before it knows.
    monkeypatch.setattr(held, "holding", True)
    with gitea.inject(faults.stale(), when=f"POST /api/v1/repos/{repo.full_name}/issues/2/comments"), doomed_worker():
        asked = ask(api(agent), ref=pr.ref)
        eventually(lambda: pr.comments, 60)
    assert Mirror.objects.get().state == "pending"
    answer(api(user), asked, "The row lock")
    with travel(timezone.now() + lease.DURATION):
        held.run(tasks.deliver_what_is_due, tenant.pk), held.run_held()
    assert ["The row lock" in body for body in pr.comments] == [True]

    pr.review("ann")
    board_shows(pr, gate="awaiting_enqueue")
    pr.merge()
    board_shows(pr, gate="merged"), board_shows(issue, issue_state="done")
    assert len(pr.comments) == 1

    monkeypatch.setattr(held, "holding", False)
    assert api(user, server.url).send("DELETE", f"mirrors/{asked['mirror']['id']}").json()["state"] == "cancelled"
    assert pr.comments == []
