"""Reviewing and merging as a person, on the real Gitea and on the GitHub fake alike."""

import base64
from dataclasses import replace

import pytest

from forge.models import AuditEntry
from tests.fakes import faults
from tests.forge.factories import connect
from tests.forge.steps import stored, sweep
from tests.forge.test_notices import told
from tests.gitea.server import ADMIN
from tests.gitea.site import SCOPES, Runner
from tests.support.clients import eventually
from tests.support.threads import at_once

MERGE, REVIEW = "pull-requests/merge", "pull-requests/review"
PERSONAL_SCOPES = ["write:repository", "read:user"]
WORKFLOW = (
    b"on: [pull_request]\njobs:\n  lint: {runs-on: a, steps: [{run: x}]}\n  unit: {runs-on: b, steps: [{run: x}]}\n"
)


def sign_in(client, wire, login, scopes=PERSONAL_SCOPES):
    service = "gitea" if hasattr(wire, "site") else "github"
    token = wire.site.new_token(scopes, login) if service == "gitea" else wire.add_token(login)
    assert client.put(f"me/forge-identities/{service}", {"token": f"{token}\n"})["login"] == login
    return service, token


def is_a_merge(request):
    return request.method != "GET" and request.path.endswith("/merge")


def test_a_person_reads_reviews_and_merges_exactly_the_head_that_they_saw(host, user, api):
    client = api(user)
    sign_in(client, host.wire, "ann")
    host.repo.require_approvals("main", 1)
    pr = host.repo.open_pull_request()
    first = pr.write({"src/é x.py": "one\ntwo\n", "src/other.py": "same\n", "extra": "x\n"})
    diff = client.get("pull-requests/diff", ref=pr.ref)
    (file,) = (each for each in diff["files"] if each["path"] == "src/é x.py")
    assert (diff["head_sha"], file["status"]) == (first, "added")
    assert [(line["new"], line["text"]) for line in file["hunks"][0]["lines"]] == [(1, "one"), (2, "two")]

    seen = {"ref": pr.ref, "head_sha": first}
    assert "approval" in client.refused("POST", MERGE, seen)["detail"]
    objection = {**seen, "verdict": "request_changes", "comments": [{"path": file["path"], "line": 2, "body": "No"}]}
    with host.wire.inject(faults.lose_reply(), when=lambda each: each.method == "POST" and "/reviews" in each.path):
        client.post(REVIEW, objection)
    assert client.post(REVIEW, objection)["repeat"]
    assert (stored(pr).gate_reason, len(stored(pr).reviews)) == ("ann asked for changes", 1)
    (thread,) = client.get("forge/pull-request", ref=pr.ref)["threads"]
    assert (thread["path"], thread["line"], thread["comments"][0]["author"]) == (file["path"], 2, "ann")

    second = pr.write({"src/é x.py": "one\n2\n", "extra": None})
    for path, more in ((MERGE, {}), (REVIEW, {"verdict": "approve"})):
        assert client.refused("POST", path, seen | more)["code"] == "conflict"
    since = client.get("pull-requests/diff", ref=pr.ref, since=first)["files"]
    assert [(each["path"], each["additions"], each["deletions"]) for each in since] == [
        ("extra", 0, 1),
        ("src/é x.py", 1, 1),
    ]

    seen["head_sha"] = second
    client.post(REVIEW, {**seen, "verdict": "approve"})
    with host.wire.inject(faults.before(pr.push), when=is_a_merge):  # Only the forge can catch this one.
        assert client.refused("POST", MERGE, seen)["code"] == "conflict"
    assert (stored(pr).forge_state, stored(pr).head_sha) == ("open", pr.head_sha)

    seen["head_sha"] = pr.head_sha
    client.post(REVIEW, {**seen, "verdict": "approve"})
    host.wire.log.clear()
    clicks = at_once(*[lambda: api(user).send("POST", MERGE, {**seen, "method": "squash"})] * 2)
    assert sorted(each.json().get("repeat") is False for each in clicks) == [False, True]
    assert client.post(MERGE, seen)["repeat"]
    merges = [each.reply for each in host.wire.log if is_a_merge(each.request) and b"try again" not in each.reply.body]
    assert ([reply.status for reply in merges], stored(pr).gate) == ([200], "merged")
    merged = pr.head_sha
    pr.push() if hasattr(host.wire, "site") else host.repo.push(pr.head)
    assert client.get("pull-requests/diff", ref=pr.ref)["head_sha"] == merged
    outcomes = AuditEntry.objects.filter(tool="forge_merge_as_person", account=user).values_list("outcome", flat=True)
    assert (list(outcomes).count("ok"), list(outcomes).count("conflict")) == (1, 2)


def test_someone_who_shares_a_login_with_their_agent_reaches_it_once_and_merges_unapproved(
    tenant, host, user, agent, api
):
    client = api(user)
    service, token = sign_in(client, host.wire, "dev", SCOPES)
    connect(tenant, service, client_id="", secret=token)
    host.repo.branch("mine")
    ref = api(agent).post(
        "forge/pull-requests", {"repo": host.repo.full_name, "title": "T", "head": "mine", "draft": False}
    )["ref"]
    seen = {"ref": ref, "head_sha": stored(ref).head_sha}
    assert (
        "takes no approval from its author" in client.refused("POST", REVIEW, seen | {"verdict": "approve"})["detail"]
    )

    api(agent).post("forge/comments", {"ref": ref, "body": "My own words"})
    for _ in "12":
        client.post(REVIEW, {**seen, "verdict": "request_changes", "body": "Rename it"})
    assert sweep(tenant, full=True) == []
    headline, text = told(agent)
    assert (headline, text.count("**Changes requested.**\n\nRename it")) == (f"{ref} (a person reviewed it)", 1)
    assert ("My own words" in text, "compass:intent" in text) == (False, False)
    assert (sweep(tenant, full=True), told(agent).headline) == ([], "")

    with host.wire.inject(faults.lose_reply(), when=is_a_merge):
        eventually(lambda: client.send("POST", MERGE, seen).is_success)
    assert stored(ref).gate == "merged"


@pytest.mark.slow
def test_on_gitea_an_agent_replies_in_a_thread_and_an_owner_reads_a_log(
    tenant, gitea, gitea_repo, user, agent, api, tools, visitor
):
    gitea_repo.call("POST", "/contents/.gitea/workflows/ci.yml", content=base64.b64encode(WORKFLOW).decode())
    pr, client = gitea_repo.open_pull_request(), tools(agent)
    Runner(gitea_repo, "b").fail_a_job(*["Fine"] * 100, "\x1b[31m<b>Broke</b>")
    pr.add_thread()
    assert sweep(tenant) == []

    def behind(call):
        reply = call.answer()
        return replace(reply, body=reply.body.replace(pr.head_sha.encode(), b"0" * 40))

    gitea.log.clear()
    with gitea.inject(behind, when=lambda request: "/git/refs/" in request.path):
        assert api(user).get("pull-requests/diff", ref=pr.ref)["head_sha"] == pr.head_sha
    asked = [request.path.rpartition("/")[2] for request in gitea.log.requests()]
    assert asked[-4:] == ["head", "head", "1.diff", "head"], "It waits until Gitea's diff is of that head."

    reply = {"ref": pr.ref, "thread_id": stored(pr).threads[0]["id"], "body": "Done", "resolve": True}
    with gitea.inject(faults.lose_reply(), when=lambda request: request.method == "POST"):
        assert "Ask the reviewer to resolve it" in client.call("forge_reply_to_thread", **reply)
    (thread,) = api(agent).get("forge/pull-request", ref=pr.ref)["threads"]
    assert [each["body"]["text"] for each in thread["comments"]] == ["Why this way?", "Done"]

    (failed,) = (check["check_run_id"] for check in stored(pr).checks if check["result"] == "failure")
    log = {"repo": gitea_repo.full_name, "check_run_id": failed, "max_bytes": 1024}
    assert "only an owner" in client.refused("forge_get_check_log", **log)
    sign_in(api(user), gitea, ADMIN)
    part = visitor(user).get(f"/pull-requests/{gitea_repo.full_name}/{pr.number}/log", check_run_id=failed)
    assert "Z &lt;b&gt;Broke&lt;/b&gt;</pre>" in part.text
    assert "only an owner" in client.refused("forge_get_check_log", **log)
    (owners,) = gitea.site.call("GET", f"/orgs/{gitea_repo.owner}/teams")
    gitea.site.call("PUT", f"/teams/{owners['id']}/members/compass")
    tail = api(agent).get("forge/check-log", **log)
    assert (tail["name"], tail["truncated"], tail["text"][-12:]) == ("unit", True, "<b>Broke</b>")
