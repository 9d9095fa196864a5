"""Reviewing and merging on GitHub. tests/gitea/test_reviewing.py has what every code host must do alike."""

import pytest

from compass.accounts import tokens
from compass.accounts.models import Token
from compass.core.errors import PermissionDenied
from compass.core.tenancy import tenant_scope
from forge.models import AuditEntry, Grant
from forge.operations import changes
from forge.operations.call import perform
from merge_queue import merging
from merge_queue.schemas import Merge
from tests.fakes import faults
from tests.fakes.github.rest.comment_routes import comments
from tests.forge.factories import connect
from tests.forge.steps import let_it_settle, run_refreshes, stored
from tests.forge.tool_calls import every_call
from tests.merge_queue.test_sweep import use_queues
from tests.support.clients import Api
from tests.support.threads import elsewhere

MERGE, REVIEW = "pull-requests/merge", "pull-requests/review"


@pytest.fixture
def pr(repo):
    pr = repo.open_pull_request()
    pr.write({"app.py": "one\ntwo\n"})
    return pr


@pytest.fixture
def seen(pr):
    return {"ref": pr.ref, "head_sha": pr.head_sha}


def writes(github):
    return [each for each in github.log.requests() if each.method == "PUT" or each.operation == "Enqueue"]


def test_no_agent_or_enrolment_key_acts_as_its_owner(reviewer, user, agent, writer, api, pr, seen):
    calls = [
        ("POST", MERGE, seen),
        ("POST", REVIEW, {**seen, "verdict": "approve"}),
        ("GET", f"pull-requests/diff?ref={pr.ref.replace('#', '%23')}", None),
        ("GET", "me/forge-identities", None),
        ("PUT", "me/forge-identities/github", {"token": pr.fake.token}),
        ("DELETE", "me/forge-identities/github", None),
    ]
    with tenant_scope(user.tenant_id):
        key = tokens.issue(user, Token.Kind.ENROLMENT)
    pr.fake.log.clear()
    for client in (api(agent), Api(key)):
        assert {client.refused(*call)["code"] for call in calls} == {"permission_denied"}
    for token in (agent.token, user.token):
        page = Api(token).request("POST", "/do/pull-requests/acme/api/1/merge", data={"head_sha": pr.head_sha})
        assert page.status_code == 403
    with pytest.raises(PermissionDenied):
        elsewhere(lambda: perform(merging.merge_as_person, agent, Merge.parse(seen)))
    assert len(pr.fake.log) == 0


def test_no_tool_merges_or_uses_a_persons_token(reviewer, repo, log_storage, writer):
    calls = every_call(repo, log_storage)
    others = {tool["name"] for tool in writer.listed() if tool["name"].startswith("forge_")} - set(calls)
    assert others == {"forge_mirror_messages"}
    repo.fake.log.clear()
    for tool, arguments in calls.items():
        writer.call(tool, **arguments)
    assert "invalid_argument" in writer.refused("forge_update_pull_request", ref="acme/api#2", state="merged")
    assert not [each for each in repo.fake.log.requests() if "ghp_" in each.headers.get("Authorization", "")]
    assert writes(repo.fake) == []


def test_without_a_token_or_a_grant_nothing_is_sent(reviewer, repo, seen):
    reviewer.delete("me/forge-identities/github"), repo.fake.log.clear()
    assert "add your own GitHub token" in reviewer.refused("POST", MERGE, seen)["detail"]
    Grant.objects.all().delete()
    assert reviewer.refused("POST", MERGE, seen)["code"] == "not_found"
    assert reviewer.refused("GET", "pull-requests/diff", params={"ref": seen["ref"]})["code"] == "not_found"
    assert reviewer.refused("POST", MERGE, {**seen, "head_sha": seen["head_sha"][:12]})["field"] == "head_sha"
    assert len(repo.fake.log) == 0


def test_a_token_that_is_revoked_or_too_narrow_says_what_to_do(reviewer, repo, seen):
    (token,) = (each for each in repo.fake.tokens.values() if each.account.login == "ann")
    token.permissions = {"pull_requests": "write", "contents": "read"}
    assert "(it needs contents=write)" in reviewer.refused("POST", MERGE, seen)["detail"]
    token.repos = []
    assert "Check that your token covers" in reviewer.refused("POST", MERGE, seen)["detail"]
    del repo.fake.tokens[token.value]
    assert "no longer accepts your token" in reviewer.refused("POST", MERGE, seen)["detail"]


def test_an_administrator_is_held_to_the_rules(reviewer, repo, pr, seen, monkeypatch):
    monkeypatch.setattr(merging, "PAUSE_SECONDS", 0)
    repo.admins = ["ann"]
    repo.require_checks("main", "lint", source="protection")
    pr.compute_mergeability(reads=99)
    assert reviewer.refused("POST", MERGE, seen)["code"] == "unavailable"
    pr.compute_mergeability(reads=2)
    assert "waiting for lint. Compass bypasses no rule" in reviewer.refused("POST", MERGE, seen)["detail"]
    pr.check("lint")
    assert "squash, merge" in reviewer.refused("POST", MERGE, {**seen, "method": "rebase"})["detail"]
    assert reviewer.refused("POST", MERGE, {**seen, "base_branch": "release"})["field"] == "base_branch"
    assert writes(repo.fake) == []
    reviewer.post(MERGE, seen)
    assert pr.merged_by == ("ann", "squash")
    last = AuditEntry.objects.latest("pk")
    assert (last.target, last.outcome, last.detail) == (pr.ref, "ok", f"merge of {pr.head_sha} as ann: {pr.url}")


def test_githubs_queue_is_joined_once_and_only_with_the_head_that_was_seen(reviewer, repo, pr, seen):
    repo.has_merge_queue = True
    with repo.fake.inject(faults.before(pr.push), when=lambda request: request.operation == "Enqueue"):
        assert reviewer.refused("POST", MERGE, seen)["code"] == "conflict"
    assert pr.queue_entry is None
    seen["head_sha"] = pr.head_sha
    with repo.fake.inject(faults.lose_reply(), when=lambda request: request.operation == "Enqueue"):
        assert reviewer.post(MERGE, seen)["summary"] == "Sent acme/api#1 to the merge queue."
    assert reviewer.post(MERGE, seen)["repeat"]
    assert (pr.queue_entry.enqueuer.login, pr.state, len(writes(repo.fake))) == ("ann", "open", 2)
    pr.dequeue("failed_checks")
    assert not reviewer.post(MERGE, seen)["repeat"]
    assert pr.queue_entry


def test_trunks_queue_is_joined_by_the_persons_own_comment(tenant, reviewer, repo, trunk, pr, seen):
    connect(tenant, "trunk", api_url=trunk.api_url, secret=trunk.token)
    use_queues(tenant, "acme/api=trunk:main")
    queue = trunk.add_queue("acme/api")

    def posting(request):
        return request.method == "POST" and request.path.endswith("/comments")

    def said():
        return [(each.author.login, each.body.removeprefix("/trunk ")) for each in comments(pr)]

    with repo.fake.inject(faults.before(pr.push), when=posting):
        assert reviewer.refused("POST", MERGE, seen)["code"] == "conflict"
    assert said() == [("ann", "merge"), ("ann", "cancel")]
    seen["head_sha"] = pr.head_sha
    with repo.fake.inject(faults.drop(), when=posting):
        assert reviewer.refused("POST", MERGE, seen)["code"] == "unavailable"
    let_it_settle()
    assert [reviewer.post(MERGE, seen)["repeat"] for _ in "12"] == [False, True]
    assert said()[2:] == [("ann", "merge")]
    queue.set(pr.number, "failed", sha=pr.head_sha), run_refreshes(tenant)
    assert stored(pr).gate == "queue_failed"
    assert [reviewer.post(MERGE, seen)["repeat"] for _ in "12"] == [False, True]
    assert (len(said()), writes(repo.fake)) == (4, [])


def test_a_change_of_mind_is_no_retry_and_a_pending_review_is_left_alone(reviewer, pr, seen):
    for verdict in ("approve", "request_changes", "approve", "approve"):
        reviewer.post(REVIEW, {**seen, "verdict": verdict, "body": "So"})
    assert [each.state for each in pr.reviews] == ["approved", "changes_requested", "approved"]
    pr.review("ann", "pending")
    refusal = reviewer.refused("POST", REVIEW, {**seen, "verdict": "comment", "body": "More"})
    assert refusal["detail"].startswith("You have begun a review")


def test_a_comment_lands_only_on_the_line_that_it_was_written_for(reviewer, pr, seen):
    def review(*lines):
        given = [{"path": "app.py", "body": "Hm", **line} for line in lines]
        return reviewer.send("POST", REVIEW, {**seen, "verdict": "comment", "comments": given}).json()

    assert review({"line": 3})["field"] == "comments[0].line"
    review({"line": 2, "text": "two"}, {"line": 1, "text": "what it was\nbefore"})
    assert [(thread.path, thread.line) for thread in pr.threads] == [("app.py", 2)]
    assert pr.reviews[0].body.startswith("    app.py:1\n    what it was before\n\nHm")


def test_since_a_rebased_head_only_the_pull_requests_own_changes_show(reviewer, pr):
    reviewed = pr.write({"src/kept.py": "same\n", "src/dropped.py": "x\n"})
    pr.write({"app.py": "one\n2\n", "src/dropped.py": None}, base={"src/theirs.py": "new\n", "lib/x": "y\n"})
    files = reviewer.get("pull-requests/diff", ref=pr.ref, since=reviewed)["files"]
    assert [(each["path"], each["status"], each["additions"], each["deletions"]) for each in files] == [
        ("app.py", "modified", 1, 1),
        ("src/dropped.py", "removed", 0, 1),
    ]
    gone = reviewer.refused("GET", "pull-requests/diff", params={"ref": pr.ref, "since": "0" * 40})
    assert gone["detail"] == "GitHub no longer has the commit 0000000."


def test_a_diff_past_githubs_limits_is_read_from_its_list_of_files(reviewer, pr, monkeypatch):
    monkeypatch.setattr(changes, "MOST_LINES", 100)
    pr.write({f'many/"é" {number:03}': "x\n" for number in range(301)})
    found = reviewer.get("pull-requests/diff", ref=pr.ref)
    last = found["files"][-1]
    assert (len(found["files"]), found["capped"], last["path"], last["hunks"]) == (302, False, 'many/"é" 300', [])
    (alone,) = reviewer.succeeds("GET", "pull-requests/diff", params={"ref": pr.ref, "path": last["path"]})["files"]
    assert alone["hunks"][0]["lines"] == [{"kind": "added", "old": None, "new": 1, "text": "x"}]
