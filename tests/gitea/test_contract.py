"""What every code host must do alike. Each test runs against the real Gitea and against the GitHub fake."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from forge.models import PullRequest, Subscription
from tests.fakes import faults
from tests.forge.steps import stored, sweep


@pytest.fixture
def gate(tenant):
    def after_a_sweep(pr):
        assert sweep(tenant) == []
        return stored(pr).gate, stored(pr).gate_reason

    return after_a_sweep


def test_sweeps_follow_a_pull_request_from_draft_to_merged(host, gate):
    host.repo.require_checks("main", "lint"), host.repo.require_approvals("main", 2)
    pr = host.repo.open_pull_request("Faster", draft=True)
    assert (gate(pr)[0], stored(pr).title) == ("draft", "Faster")
    pr.mark_ready(), pr.status("coverage", "failure")
    assert gate(pr) == ("checks_pending", "waiting for lint")
    pr.status("lint", "failure")
    assert gate(pr) == ("checks_failed", "lint failed")
    pr.status("lint"), pr.review("ann", "changes_requested")
    assert gate(pr) == ("changes_requested", "ann asked for changes")
    pr.review("ann")
    assert gate(pr) == ("awaiting_review", "1 of 2 approvals")
    pr.push(), pr.status("lint")
    assert gate(pr) == ("awaiting_review", "approved before the last push")
    pr.review("ann"), pr.dismiss(pr.review("bob"))
    assert gate(pr) == ("awaiting_review", "1 of 2 approvals")
    pr.review("bob")
    assert gate(pr) == ("awaiting_enqueue", "approved by ann, bob")
    pr.add_thread()
    assert gate(pr) == ("changes_requested", "approved, with 1 unresolved thread")
    pr.merge()
    assert gate(pr) == ("merged", "merged into main")


def test_a_stack_is_found_and_its_bottom_comes_to_conflict(host, gate, time_machine):
    bottom = host.repo.open_pull_request(head="bottom")
    top = host.repo.open_pull_request(base="bottom")
    assert gate(bottom) == ("awaiting_review", "no approval yet")
    assert [stored(pr).stack_position for pr in (bottom, top)] == [1, 2]
    bottom.conflict(), gate(bottom)
    time_machine.move_to(timezone.now() + timedelta(seconds=10))
    assert gate(bottom) == ("conflicts", "conflicts with main")


def test_issues_are_followed_through_closing_deletion_and_a_rename(host, tenant):
    kept, closed, deleted = (host.repo.open_issue(title, labels=["bug"]) for title in "abc")
    old_ref = kept.ref
    assert sweep(tenant) == []
    closed.close(), deleted.delete(), host.repo.rename("renamed")
    assert sweep(tenant) == []
    assert [stored(each).forge_state for each in (kept, closed, deleted)] == ["open", "closed", "deleted"]
    assert (stored(old_ref).ref, stored(kept).labels, stored(closed).issue_state) == (kept.ref, ["bug"], "done")
    assert Subscription.objects.get().repo == host.repo.full_name


def test_an_agent_works_with_issues(host, agent, tools):
    name, client = host.repo.full_name, tools(agent)
    host.repo.open_issue("Slow", labels=["bug", "speed"])
    client.call("forge_create_issue", repo=name, title="Broken", body="It <b>breaks</b>", labels=["bug"])
    ref = f"{name}#2"
    assert stored(ref).owner == agent
    listed = client.call("forge_list_issues", repo=name, labels=["bug", "speed"])
    assert ("Slow" in listed, "Broken" in listed) == (True, False)
    assert "Slow" not in client.call("forge_list_issues", repo=name, labels=["unknown"])
    client.call("forge_update_issue", ref=ref, title="Mended", state="Closed", labels=["speed"])
    assert (stored(ref).title, stored(ref).forge_state, stored(ref).labels) == ("Mended", "closed", ["speed"])
    assert "It <b>breaks</b>" in client.call("forge_get_issue", ref=ref)
    for body in ("First", "Second"):
        client.call("forge_comment", ref=ref, body=body)
    assert re.findall("First|Second", client.call("forge_list_comments", ref=ref)) == ["First", "Second"]
    assert client.refused("forge_update_issue", ref=ref, assignee="nobody").startswith("invalid_argument")
    assert client.refused("forge_get_issue", ref=f"{name}#99").startswith("not_found")


def test_an_agent_works_with_pull_requests(host, agent, tools):
    name, client = host.repo.full_name, tools(agent)
    theirs = host.repo.open_pull_request("Theirs", head="theirs")
    theirs.add_thread(), host.repo.branch("fix")
    client.call("forge_create_pull_request", repo=name, title="Mine", head="fix", base="theirs", body="Why")
    ref = f"{name}#2"
    client.call("forge_update_pull_request", ref=ref, title="Better")
    assert (stored(ref).owner, stored(ref).title, stored(ref).draft) == (agent, "Better", True)
    client.call("forge_update_pull_request", ref=ref, title="Best", base="main", ready=True)
    assert (stored(ref).title, stored(ref).base_branch, stored(ref).draft) == ("Best", "main", False)
    assert "Why" in client.call("forge_get_pull_request", ref=ref)
    found = client.call("forge_list_pull_requests", repo=name, commit_sha=theirs.head_sha)
    assert ("Theirs" in found, "Best" in found) == (True, False)
    client.call("forge_update_pull_request", ref=ref, state="closed")
    assert stored(ref).gate == "closed"
    assert "Best" not in client.call("forge_list_pull_requests", repo=name)

    client.call("forge_submit_review", ref=theirs.ref, verdict="request_changes", body="Not yet")
    seen = client.call("forge_get_pull_request", ref=theirs.ref)
    assert "Not yet" in seen
    thread_id = re.search(r'<thread \w+ id="(.+?)"', seen)[1]
    assert "Why this way?" in client.call("forge_list_comments", ref=theirs.ref, thread_id=thread_id)
    assert client.refused("forge_update_pull_request", ref=theirs.ref, title="X").startswith("permission_denied")


def test_a_write_whose_reply_is_lost_is_made_once(host, agent, tools):
    name, client, pr = host.repo.full_name, tools(agent), host.repo.open_pull_request()
    host.repo.branch("fix")
    writes = {
        "/issues": ("forge_create_issue", {"repo": name, "title": "Broken"}),
        "/pulls": ("forge_create_pull_request", {"repo": name, "title": "Fix", "head": "fix"}),
        "/comments": ("forge_comment", {"ref": pr.ref, "body": "Hello"}),
        "/reviews": ("forge_submit_review", {"ref": pr.ref, "verdict": "comment", "body": "Fine"}),
    }
    for ending, (tool, arguments) in writes.items():

        def is_the_write(request, ending=ending):
            return request.method == "POST" and request.path.endswith(ending)

        host.wire.inject(faults.lose_reply(), when=is_the_write)
        client.call(tool, **arguments), client.call(tool, **arguments)
        assert host.wire.log.count(is_the_write) == 1
    assert [stored(f"{name}#{number}").owner for number in (2, 3)] == [agent, agent]


def test_a_forge_that_is_down_or_talks_nonsense_changes_no_row(host, tenant, gate):
    pr, issue = host.repo.open_pull_request(), host.repo.open_issue()
    pr.status("lint"), pr.review("ann"), gate(pr)
    before = list(PullRequest.objects.values())
    pr.status("lint", "failure")
    nonsense = [faults.html(), faults.wrong_shape(), faults.wrong_shape({}), faults.truncated_json()]
    for fault in (faults.drop(), faults.status(502), faults.status(404), *nonsense):
        with host.wire.inject(fault, times=None):
            assert sweep(tenant, full=True) != []
        assert (list(PullRequest.objects.values()), stored(issue).is_open) == (before, True)
    assert Subscription.objects.get().is_failing
    assert gate(pr) == ("checks_failed", "lint failed")
    assert not Subscription.objects.get().is_failing
