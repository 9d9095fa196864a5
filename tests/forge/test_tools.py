"""What each tool gives and does, and what it costs."""

import pytest

from tests.fakes.github.accounts import APP_PERMISSIONS
from tests.fakes.github.limits import primary_rate_limit
from tests.fakes.github.pull_request import File
from tests.fakes.github.rest.comment_routes import add_comment
from tests.fakes.linear.world import Label
from tests.forge.steps import stored


@pytest.fixture
def get(api, agent, writer):
    return lambda path, **query: api(agent).get(f"forge/{path}", **query)


def refs(page):
    return [row["ref"] for row in page["results"]]


def test_a_list_is_one_request(github, repo, get):
    bug, _ = repo.open_issue(labels=["bug"]), repo.open_issue()
    merged, closed, *still_open = (repo.open_pull_request() for _ in range(33))
    merged.merge(), closed.close(), get("issues", repo="acme/api")
    for path, query, wanted in [
        ("issues", {"labels": [" bug ", ""]}, [bug]),
        ("issues", {}, repo.issues[::-1]),
        ("pull-requests", {}, still_open[:0:-1]),
        ("pull-requests", {"page": 2}, still_open[:1]),
        ("pull-requests", {"state": "Merged"}, [merged]),
        ("pull-requests", {"commit_sha": merged.head_sha[:10].upper()}, [merged]),
    ]:
        github.log.clear()
        assert refs(get(path, repo="https://github.com/Acme/API.git", **query)) == [item.ref for item in wanted]
        assert len(github.log) == 1


def test_paths_cost_one_call_for_a_hundred_pull_requests(github, repo, get):
    oldest, *prs = (repo.open_pull_request() for _ in range(101))
    oldest.touch("src/a.py"), prs[0].touch("src/deep/b.py"), prs[1].touch("src2/c.py"), prs[2].touch("README.md")
    get("issues", repo="acme/api"), github.log.clear()
    page = get("pull-requests", repo="acme/api", paths=["./src/", "", "README.md"])
    assert (refs(page), page["next"], len(github.log)) == ([prs[2].ref, prs[0].ref], "2", 1)
    assert refs(get("pull-requests", repo="acme/api", paths="src/**, README.md")) == refs(page)
    assert refs(get("pull-requests", repo="acme/api", paths="src", page=2)) == [oldest.ref]

    prs[3].touch(*(f"docs/{number}" for number in range(100)), "late.py"), github.log.clear()
    assert (refs(get("pull-requests", repo="acme/api", paths="late.py")), len(github.log)) == ([prs[3].ref], 2)


def test_files_say_when_github_stops_listing_them(repo, get, writer):
    pr = repo.open_pull_request()
    pr.files.append(File("new.py", "renamed", "old.py")), pr.touch(*map(str, range(3000)))
    first = get("pull-request-files", ref=pr.ref)
    assert (first["results"][0]["previous_path"], first["next"], first["capped"]) == ("old.py", "2", False)
    assert "at most 3,000 files" in writer.call("forge_list_pull_request_files", ref=pr.ref, page=30)
    assert "may touch those paths" in writer.call("forge_list_pull_requests", repo="acme/api", paths=["2999"])


def test_the_first_page_of_comments_is_the_newest_and_each_page_ascends(repo, team, get):
    issue, ticket = repo.open_issue(), team.create_issue()
    for number in range(125):
        add_comment(issue, str(number)), ticket.add_comment(str(number))
    for ref in (issue.ref, "eng-1"):
        for page, numbers, following in [(1, range(105, 125), "2"), (6, range(5, 25), "7"), (7, range(5), None)]:
            found = get("comments", ref=ref, page=page)
            assert ([int(each["body"]["text"]) for each in found["results"]], found["next"]) == ([*numbers], following)


def test_a_pull_request_is_stored_and_its_long_remarks_can_be_read_whole(github, repo, writer, get):
    pr = github.add_repo("acme/unsubscribed").open_pull_request()
    thread, review = pr.add_thread(body="q" * 600), pr.review("bob", "changes_requested", body="r" * 700)
    thread.outdated = True
    seen = get("pull-request", ref=pr.ref)
    assert (seen["gate"], seen["owned"]) == (stored(pr).gate, False) == ("changes_requested", False)
    assert [each["body"]["remaining"] for each in (*seen["reviews"], *seen["threads"][0]["comments"])] == [200, 100]
    assert seen["threads"][0]["outdated"]
    assert "q" * 600 in writer.call("forge_list_comments", ref=pr.ref, thread_id=thread.node_id)
    assert "r" * 700 in writer.call("forge_list_comments", ref=pr.ref, thread_id=review.node_id)


def test_a_thread_must_belong_to_the_pull_request(github, repo, writer):
    pr, theirs = repo.open_pull_request(), github.add_repo("acme/web").open_pull_request().add_thread()
    for thread_id in (theirs.node_id, "PRRT_none", pr.review("ann").node_id):
        refusal = writer.refused("forge_reply_to_thread", ref=pr.ref, thread_id=thread_id, body="Hi", resolve=True)
        assert refusal.startswith("not_found: acme/api#1 has no thread")
    assert (len(theirs.comments), theirs.resolved) == (1, False)


def test_a_call_that_half_fails_says_which_half(github, repo, writer):
    repo.branch("fix"), writer.call("forge_create_pull_request", repo="acme/api", title="Fix", head="fix")
    pr, installation = repo.items[1], github.installations["acme"]
    thread, installation.permissions = pr.add_thread(), APP_PERMISSIONS | {"contents": "read"}
    refusal = writer.refused("forge_update_pull_request", ref=pr.ref, title="Better", ready=True)
    assert "Set the title of acme/api#1. Making acme/api#1 ready for review failed." in refusal
    assert "Contents: write" in refusal
    reply = {"ref": pr.ref, "thread_id": thread.node_id, "body": "Done", "resolve": True}
    assert "Replied on acme/api#1. Resolving the thread failed." in writer.refused("forge_reply_to_thread", **reply)

    installation.permissions = APP_PERMISSIONS
    github.log.clear(), writer.call("forge_reply_to_thread", **reply)
    writer.call("forge_update_pull_request", ref=pr.ref, ready=True)
    assert (len(thread.comments), thread.resolved, stored(pr).draft, github.log.count("PATCH")) == (2, True, False, 0)


def test_refusals_name_their_cause(github, repo, team, writer):
    repo.branch("fix"), writer.call("forge_create_pull_request", repo="acme/api", title="Fix", head="fix")
    new, own = {"repo": "acme/api", "title": "Again"}, {"ref": "acme/api#1"}
    for tool, arguments, words in [
        ("create_pull_request", new | {"head": "fix"}, "A pull request already exists"),
        ("create_pull_request", new | {"head": "unpushed"}, "head is invalid"),
        ("create_pull_request", new | {"head": "fork:fix"}, "should name a branch"),
        ("submit_review", own | {"verdict": "approve"}, "all agents share the identity"),
        ("update_pull_request", own, "ready or title or body is required"),
        ("get_pull_request", {"ref": "ENG-1"}, "unimplemented"),
        ("get_pull_request", {"ref": "#1"}, "Write owner/repo#1"),
        ("get_issue", own, "Use forge_get_pull_request"),
        ("get_issue", {"ref": f"acme/api#{2**40}"}, "not_found"),
        ("list_pull_requests", {"repo": "acme/api", "paths": ["*.py"]}, "should name files or folders"),
        ("create_issue", new | {"repo": "eng", "labels": ["nope"]}, 'ENG has no label "nope"'),
    ]:
        assert words in writer.refused(f"forge_{tool}", **arguments)
    github.inject(primary_rate_limit(600))
    assert writer.refused("forge_list_issues", repo="acme/api").startswith("resource_exhausted")


def test_a_linear_issue_is_created_owned_and_moved_by_status_name(team, writer, agent, get):
    team.fake.labels += [Label("Bug"), Label("Bug", team.fake.add_team("OPS"))]
    writer.call("forge_create_issue", repo="eng", title="Broken\r\nbadly", body="See", labels=["bug", "", "BUG, Bug"])
    (issue,) = team.fake.issues
    assert (issue.title, issue.labels, stored(issue).owner) == ("Broken badly", team.fake.labels[:1], agent)
    assert "<!--" not in issue.description
    assert get("issue", ref="ENG-1")["body"].items() >= {"text": "See", "claimed_agent": "mira"}.items()
    for state, status in [("in_review", "In Review"), ("open", "In Review"), ("Closed", "Done"), ("open", "Todo")]:
        writer.call("forge_update_issue", ref="ENG-1", state=state)
        assert issue.state.name == stored(issue).tracker_status == status
    assert '"In Progress"' in writer.refused("forge_update_issue", ref="ENG-1", state="Doing")
    team.create_issue(state="Done"), team.create_issue()
    assert refs(get("issues", repo="ENG", labels="bug")) == ["ENG-1"]
    assert refs(get("issues", repo="ENG", state="closed")) == ["ENG-2"]
