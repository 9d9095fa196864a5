"""Changing where a pull request goes, and an issue's parent, assignee and labels."""

import pytest

from tests.fakes.linear.world import Label, User
from tests.forge.factories import grant
from tests.forge.steps import stored
from tests.forge.tool_calls import over_rest


def test_a_stack_is_rebased_after_its_bottom_merges(repo, writer, api, agent):
    for head, base in [("one", "main"), ("two", "one")]:
        repo.branch(head), writer.call("forge_create_pull_request", repo="acme/api", title=head, head=head, base=base)
    bottom, top = repo.pull_requests
    bottom.merge()
    writer.call("forge_update_pull_request", ref=top.ref, base="refs/heads/main")
    assert top.base == stored(top).base_branch == "main"

    assert over_rest(api(agent), "forge_update_pull_request", {"ref": top.ref, "state": "Closed"}).status_code == 200
    assert stored(top).gate == "closed"
    refusal = writer.refused("forge_update_pull_request", ref=top.ref, state="open", base="nowhere")
    assert "acme/api#2 is open. Setting the base of acme/api#2 failed." in refusal
    assert (stored(top).gate, top.base) == ("draft", "main")
    assert "Reopening acme/api#1 failed." in writer.refused("forge_update_pull_request", ref=bottom.ref, state="open")


def test_a_github_issue_takes_a_parent_an_assignee_and_labels(github, repo, writer):
    epic, other = repo.open_issue(), github.add_repo("acme/web").open_issue()
    writer.call("forge_create_issue", repo="acme/api", title="Part", parent=epic.ref, assignee="@ann", labels=["bug"])
    issue = repo.issues[-1]
    assert (issue.parent, issue.assignees) == (epic, ["ann"])
    for _ in range(2):
        writer.call("forge_update_issue", ref=issue.ref, parent=other.ref, assignee="bob", labels=["ui, docs"])
    writer.call("forge_update_issue", ref=issue.ref, title="Kept")
    assert (issue.parent, issue.assignees, stored(issue).labels) == (other, ["bob"], ["ui", "docs"])
    refusal = writer.refused("forge_update_issue", ref=other.ref, title="Loop", parent=issue.ref)
    assert "The other fields were set. Setting the parent of acme/web#1 failed." in refusal
    writer.call("forge_update_issue", ref=issue.ref, parent="", assignee="", labels=[])
    assert (issue.parent, issue.assignees, issue.labels) == (None, [], [])
    repo.takes_triage = False
    assert "GitHub ignored the labels" in writer.refused("forge_update_issue", ref=issue.ref, labels=["bug"])


def test_a_linear_issue_takes_a_parent_an_assignee_and_labels(team, writer):
    linear, epic = team.fake, team.create_issue()
    linear.labels += [Label("Bug")]
    linear.users += [User("ann", "Ann Lee"), User("alee", "Ann Lee")]
    writer.call("forge_create_issue", repo="ENG", title="Part", parent="eng-1", assignee="Ann")
    issue = linear.issues[-1]
    assert (issue.parent, issue.assignee) == (epic, linear.users[0])
    assert "several users" in writer.refused("forge_update_issue", ref="ENG-2", assignee="ann lee")
    writer.call("forge_update_issue", ref="ENG-2", assignee="alee@example.com", labels=["bug"])
    assert (issue.parent, issue.assignee, issue.labels) == (epic, linear.users[1], linear.labels)
    writer.call("forge_update_issue", ref="ENG-2", parent="", assignee="", labels=[])
    assert (issue.parent, issue.assignee, issue.labels) == (None, None, [])


@pytest.mark.usefixtures("team")
def test_a_bad_parent_or_assignee_creates_nothing(github, repo, writer, agent):
    pr, hidden, read_only = repo.open_pull_request(), *(github.add_repo(f"globex/{n}").open_issue() for n in "ab")
    grant(agent, "globex/b", "read")
    for fields, words in [
        ({"parent": hidden.ref}, "not_found: globex/a#1"),
        ({"parent": read_only.ref}, "permission_denied"),
        ({"parent": "acme/api#99"}, "not_found: acme/api#99"),
        ({"parent": pr.ref}, "is a pull request"),
        ({"parent": "ENG-1"}, "should be an issue on GitHub"),
        ({"assignee": "nobody"}, "is no login"),
        ({"assignee": ".."}, "is no login"),
        ({"repo": "ENG", "assignee": "nobody"}, "Linear has no user"),
    ]:
        assert words in writer.refused("forge_create_issue", **{"repo": "acme/api", "title": "Part"} | fields)
    assert (repo.issues, github.log.count("globex")) == ([], 0)
