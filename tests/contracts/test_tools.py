import pytest

from tests.contracts.vendors import graphql_violations, rest_violations
from tests.fakes.linear.world import Label, User
from tests.forge.tool_calls import every_call


@pytest.mark.slow
def test_every_tools_requests_and_their_replies_fit_githubs_schemas(github, repo, log_storage, writer, api, agent):
    calls = every_call(repo, log_storage)
    for tool, arguments in calls.items():
        writer.call(tool, **arguments)
    pr = repo.pull_requests[0]
    pr.touch(*(f"docs/{number}.md" for number in range(100)))
    writer.call("forge_list_pull_requests", repo="acme/api", paths=["docs"])
    writer.call("forge_list_pull_requests", repo="acme/api", commit_sha=pr.head_sha)
    writer.call("forge_list_comments", ref=pr.ref, thread_id=pr.reviews[0].node_id)
    writer.call("forge_update_pull_request", ref=calls["forge_update_pull_request"]["ref"], ready=False)
    writer.call("forge_update_pull_request", ref=calls["forge_update_pull_request"]["ref"], base="main", state="closed")
    parent, child = repo.issues
    writer.call("forge_create_issue", repo="acme/api", title="Part", parent=parent.ref)
    writer.call("forge_update_issue", ref=child.ref, parent=parent.ref, labels=["ui"])
    writer.call("forge_update_issue", ref=child.ref, parent="", assignee="")
    for tool, arguments in [("forge_create_pull_request", {"head": "none"}), ("forge_create_issue", {})]:
        with github.inject(lambda call: call.answer() and None, when=lambda request: b"Lost" in request.body):
            writer.result(tool, repo="acme/api", title="Lost", **arguments)
    api(agent).post("forge/git-credentials", {"protocol": "http", "host": github.url[7:], "path": "acme/api.git"})

    answered = [exchange for exchange in github.log if exchange.reply]
    assert {exchange.request.operation for exchange in answered} == {
        *(None, "Subject", "Items", "Reviews", "Threads", "Thread", "Touching", "MoreFiles", "NewIssues", "FromBranch"),
        *("MarkReady", "MarkDraft", "Reply", "Resolve"),
    }
    problems = [
        graphql_violations("github.graphql", exchange) if exchange.request.document else rest_violations(exchange)
        for exchange in answered
    ]
    assert list(filter(None, problems)) == []


def test_every_tools_requests_and_their_replies_fit_linears_schema(team, writer):
    team.fake.labels += [Label("Bug"), Label("UI", team)]
    writer.call("forge_create_issue", repo="ENG", title="Broken", labels=["bug", "ui"])
    writer.call("forge_update_issue", ref="ENG-1", title="Still broken", body="See", state="In Progress")
    team.fake.users.append(User("ann", "Ann Lee"))
    writer.call("forge_create_issue", repo="ENG", title="Part", parent="ENG-1", assignee="ann")
    writer.call("forge_update_issue", ref="ENG-2", parent="", assignee="", labels=[])
    writer.call("forge_comment", ref="ENG-1", body="Hello")
    writer.call("forge_get_issue", ref="ENG-1")
    writer.call("forge_list_issues", repo="ENG", labels=["bug"])
    writer.call("forge_list_comments", ref="ENG-1")

    assert {request.operation for request in team.fake.log.requests()} == {
        *("Team", "Labels", "Users", "Statuses", "Issue", "ListIssues", "Comments"),
        *("CreateIssue", "UpdateIssue", "CreateComment"),
    }
    assert [problem for exchange in team.fake.log for problem in graphql_violations("linear.graphql", exchange)] == []


def test_a_persons_requests_and_their_replies_fit_githubs_schemas(github, repo, reviewer, user, visitor):
    pr, queued = repo.open_pull_request(), repo.open_pull_request()
    first = pr.write({"app.py": "one\ntwo\n"}, base={"app.py": "zero\n"})
    seen = {"ref": pr.ref, "head_sha": pr.write({"lib.py": "x\n"})}
    lines = [{"path": "app.py", "line": 1, "side": side, "body": "Here"} for side in ("old", "new")]
    reviewer.post("pull-requests/review", {**seen, "verdict": "approve", "comments": lines})
    assert "1 new commit" in visitor(user).get("/pull-requests/acme/api/1/news", head_sha=first).text
    reviewer.post("pull-requests/merge", seen)
    repo.has_merge_queue = True
    reviewer.post("pull-requests/merge", {"ref": queued.ref, "head_sha": queued.head_sha})

    assert ([thread.side for thread in pr.threads], pr.state, queued.state) == (["LEFT", "RIGHT"], "closed", "open")
    problems = [
        graphql_violations("github.graphql", exchange) if exchange.request.document else rest_violations(exchange)
        for exchange in github.log
        if "/compare/" not in exchange.request.path  # Its reply is a diff, which has no schema.
    ]
    assert list(filter(None, problems)) == []
