"""Who may call the tools, and what is on the record afterwards."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from forge.models import AuditEntry, Grant, Intent
from tests.factories import AgentFactory
from tests.fakes.github.rest.comment_routes import comments
from tests.forge.factories import connect, grant, pull_request
from tests.forge.tool_calls import ROUTES, every_call, over_rest
from tests.support.pruning import prune


def test_without_a_grant_every_tool_answers_as_if_nothing_were_there(github, repo, log_storage, agent, tools, api):
    calls = every_call(repo, log_storage)
    listed = {tool["name"] for tool in tools(agent).listed() if tool["name"].startswith("forge_")}
    assert calls.keys() == ROUTES.keys() == listed - {"forge_mirror_messages"}

    def answers():
        by_route = [over_rest(api(agent), tool, arguments) for tool, arguments in calls.items()]
        by_tool = [tools(agent).refused(tool, **arguments) for tool, arguments in calls.items()]
        return by_tool, [(response.status_code, response.json()) for response in by_route]

    grant(agent, "acme/web", "write")
    without_grant = answers()
    assert len(github.log) == 0
    assert all(text.startswith("not_found: ") for text in without_grant[0])
    assert AuditEntry.objects.filter(outcome="not_found", detail="No grant on acme/api.").count() == 2 * len(calls)

    grant(agent, "acme/api", "write"), repo.delete()
    pull_request(agent.tenant, calls["forge_update_pull_request"]["ref"], owner=agent)
    assert answers() == without_grant


def test_a_read_grant_reads_and_cannot_write(github, repo, log_storage, user, agent, tools):
    grant(user, "acme/*", "read")
    for tool, arguments in every_call(repo, log_storage).items():
        github.log.clear()
        if ROUTES[tool][0] == "GET":
            tools(agent).call(tool, **arguments)
        else:
            assert tools(agent).refused(tool, **arguments).startswith("permission_denied: You may only read")
            assert len(github.log) == 0


def test_every_route_works_and_is_audited(repo, log_storage, writer, agent, api, visitor, tenant_admin):
    calls = every_call(repo, log_storage)
    for tool, arguments in calls.items():
        response = over_rest(api(agent), tool, arguments)
        assert response.status_code == (201 if ROUTES[tool][0] == "POST" else 200), response.text
    entries = AuditEntry.objects.order_by("pk")
    assert [(entry.account, entry.tool, entry.outcome) for entry in entries] == [(agent, tool, "ok") for tool in calls]
    assert all(entry.target.startswith("acme/api") for entry in entries)
    assert "forge_reply_to_thread" in visitor(tenant_admin).get("/admin/forge/auditentry/").text


def test_after_a_transfer_the_old_grant_shows_and_changes_nothing(github, repo, log_storage, writer):
    calls = every_call(repo, log_storage)
    writer.call("forge_create_pull_request", **calls["forge_create_pull_request"])
    github.add_repo("other/x"), repo.transfer("other"), github.log.clear()
    for tool, arguments in [*calls.items(), ("forge_list_pull_requests", {"repo": "acme/api", "paths": ["app.py"]})]:
        assert writer.refused(tool, **arguments).startswith("not_found: "), tool
    writes = [each for each in github.log.requests() if each.method != "GET" and "/repos" in each.path]
    assert writes + github.log.requests(lambda request: "mutation" in (request.document or "")) == []


def test_a_grant_and_old_refs_follow_a_rename(repo, agent, tools):
    issue, _ = repo.open_issue(), grant(agent, "acme/api", "write")
    repo.rename("core")
    for body in ("Before Compass knew", "Afterwards"):
        assert "Commented on acme/core#1" in tools(agent).call("forge_comment", ref="acme/api#1", body=body)
    assert (len(comments(issue)), Grant.objects.get().scope) == (2, "acme/core")


def test_an_issue_that_moved_needs_a_grant_where_it_is_now(github, repo, team, agent, tools):
    writer, _, _ = tools(agent), grant(agent, "acme/api", "write"), grant(agent, "ENG", "write")
    repo.open_issue("Moved").transfer(github.add_repo("acme/private"))
    team.create_issue("Moved").move_to_team(team.fake.add_team("OPS"))
    for ref in ("acme/api#1", "ENG-1"):
        for tool in ("forge_get_issue", "forge_list_comments"):
            assert writer.refused(tool, ref=ref).startswith("not_found")
        for tool in ("forge_comment", "forge_update_issue"):
            assert writer.refused(tool, ref=ref, body="Hello").startswith("not_found")
    grant(agent, "acme/private"), grant(agent, "OPS")
    assert 'ref="acme/private#1"' in writer.call("forge_get_issue", ref="acme/api#1")
    assert 'ref="OPS-1"' in writer.call("forge_get_issue", ref="ENG-1")


def test_only_its_creator_changes_a_pull_request(github, repo, writer, user, tools):
    repo.branch("fix"), writer.call("forge_create_pull_request", repo="acme/api", title="Fix", head="fix")
    sibling = AgentFactory(owner=user)
    grant(sibling, "acme/api", "write"), github.log.clear()
    assert "Only the agent" in tools(sibling).refused("forge_update_pull_request", ref="acme/api#1", ready=True)
    assert len(github.log) == 0
    assert "is a pull request" in tools(sibling).refused("forge_update_issue", ref="acme/api#1", title="Mine")
    assert repo.items[1].title == "Fix"


def test_users_only_read_and_admins_need_a_grant_too(repo, user, tenant_admin, api):
    ref, _ = repo.open_issue().ref, grant(user, "acme/api", "write")
    assert api(user).get("forge/issue", ref=ref)["title"] == "A problem"
    assert api(user).refused("POST", "forge/comments", {"ref": ref, "body": "Hi"})["code"] == "permission_denied"
    assert api(tenant_admin).refused("GET", "forge/issue", params={"ref": ref})["code"] == "not_found"


@pytest.mark.parametrize("level", ["read", "write"])
def test_a_git_token_covers_one_repositorys_contents(github, repo, agent, api, level):
    grant(agent, "acme/*", level), github.add_repo("acme/web")
    wanted = {"protocol": "HTTP", "host": github.url[7:], "path": "/Acme/API.git/"}
    token = github.tokens[api(agent).post("forge/git-credentials", wanted)["password"]]
    assert (token.repos, token.permissions) == ([repo], {"contents": level, "metadata": "read"})
    assert AuditEntry.objects.get().detail.startswith(f"contents: {level} on acme/api until")

    github.log.clear()
    for wrong, code in [
        ({"protocol": "https"}, "invalid_argument"),
        ({"host": "127.0.0.1"}, "invalid_argument"),
        ({"path": "acme/api/../../x/y"}, "invalid_argument"),
        ({"path": "other/x.git"}, "not_found"),
    ]:
        assert api(agent).refused("POST", "forge/git-credentials", wanted | wrong)["code"] == code
    assert len(github.log) == 0


def test_a_personal_token_gives_no_git_credential_and_no_approval(tenant, github, writer, agent, api):
    connect(tenant, "github", api_url=github.url, secret=github.token)
    ref = github.add_repo("acme/api").open_pull_request().ref
    wanted = {"protocol": "http", "host": github.url[7:], "path": "acme/api.git"}
    for method, body in (("GET", None), ("POST", wanted)):
        assert api(agent).refused(method, "forge/git-credentials", body)["code"] == "failed_precondition"
    assert "would pass for theirs" in writer.refused("forge_submit_review", ref=ref, verdict="Approve")
    assert len(github.log) == 0
    writer.call("forge_submit_review", ref=ref, verdict="request-changes", body="No")


def test_the_tool_list_stays_small_and_has_forge_tools_only_with_a_forge(tenant, github, agent, tools):
    assert not [tool for tool in tools(agent).listed() if tool["name"].startswith("forge_")]
    connect(tenant, "github", api_url=github.url, secret=github.token)
    own = json.dumps([tool for tool in tools(agent).listed() if tool["name"] in ROUTES], separators=(",", ":"))
    whole = tools(agent).rpc("tools/list").content
    print(f"{len(own)} of {len(whole)} bytes")
    assert len(own) < 8500
    assert len(whole) < 16_000


@pytest.mark.parametrize(("days", "left"), [(6, (1, 1)), (8, (1, 0)), (91, (0, 0))])
def test_old_records_are_forgotten(tenant, repo, writer, days, left):
    writer.call("forge_create_issue", repo="acme/api", title="Old")
    then = timezone.now() - timedelta(days=days)
    AuditEntry.objects.update(at=then), Intent.objects.update(created_at=then, finished_at=then, held_until=then)
    prune(tenant)
    assert (AuditEntry.objects.count(), Intent.objects.count()) == left
