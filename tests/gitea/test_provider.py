"""What is particular to Gitea: setting it up, its limits, and living beside GitHub."""

import io
import os
from unittest import mock

import pytest
from django.core.management import CommandError, call_command

from boards.models import WorkedBranch
from compass.core.errors import InvalidArgument
from compass.ops.doctor import forges
from forge import selectors
from forge.models import Connection, Grant, PullRequest
from forge.providers.errors import RetryableError
from forge.providers.gitea import api as gitea_api
from forge.providers.gitea import webhooks
from forge.providers.gitea.client import Gitea
from forge.sync.items import refresh
from tests.fakes import faults
from tests.forge.factories import connect, grant
from tests.forge.steps import stored, sweep
from tests.gitea.site import COMPASS, Repository
from tests.support.threads import elsewhere


def test_seeding_explains_each_mistake_and_doctor_a_missing_right(tenant, user, gitea, repo):
    web = Repository(gitea.site)

    def seed(repos=web.full_name, url=gitea.url, token=gitea.site.token):
        output, arguments = io.StringIO(), ["seed_forges", "--tenant", tenant.slug, "--gitea-repos", repos]
        with mock.patch.dict(os.environ, COMPASS_GITEA_URL=url, COMPASS_GITEA_TOKEN=token):
            elsewhere(lambda: call_command(*arguments, stdout=output))
        return output.getvalue()

    def findings():
        found = elsewhere(lambda: list(forges.examine(tenant)))
        return [(each.verdict, each.detail.split(".")[0]) for each in found if each.subject == web.full_name]

    mistakes = {
        "set COMPASS_GITEA_URL": {"url": ""},
        "API did not answer at": {"url": f"{gitea.url}/{web.full_name}"},
        "refused the credentials": {"token": "0" * 40},
        "read:user": {"token": gitea.site.new_token(["write:repository"])},
        "read:issue": {"token": gitea.site.new_token(["read:user", "write:repository"])},
        "has no repository acme/nothing": {"repos": "acme/nothing"},
    }
    for message, mistake in mistakes.items():
        with pytest.raises((CommandError, InvalidArgument), match=message):
            seed(**mistake)
    assert not Connection.objects.filter(service="gitea").exists()

    assert f"Subscribed {web.full_name}." in seed(f"{gitea.url}/{web.full_name.title()}.git", f" {gitea.url}/api/v1/")
    assert list(Grant.objects.values_list("service", "scope")) == [("gitea", web.full_name)]
    assert str(selectors.read_ref(f"{gitea.url}/{web.full_name}/pulls/3/files")) == f"{web.full_name}#3"
    assert findings() == [("ok", "It can be read")]
    web.protect(), web.admit(COMPASS, "write")
    assert findings()[0] == ("warn", "Compass cannot read all the rules of main")
    assert "Make Compass's account an administrator" in seed()
    web.call("DELETE", f"/collaborators/{COMPASS}")
    assert [verdict for verdict, _ in findings()] == ["FAIL"]


def test_tools_say_what_gitea_lacks_and_change_nothing(gitea, gitea_repo, agent, tools, api):
    name, client = gitea_repo.full_name, tools(agent)
    pr, issue = gitea_repo.open_pull_request(path="docs/a.md"), gitea_repo.open_issue()
    pr.add_thread(), client.call("forge_get_pull_request", ref=pr.ref)
    thread = {"ref": pr.ref, "thread_id": stored(pr).threads[0]["id"]}
    refusals = [
        ("forge_reply_to_thread", {**thread, "resolve": True}, "unimplemented: Gitea's API cannot resolve"),
        ("forge_get_check_log", {"repo": name, "check_run_id": 1}, "failed_precondition: Gitea tells only"),
        ("forge_create_issue", {"repo": name, "title": "A", "parent": issue.ref}, "unimplemented: Gitea has no sub-"),
        ("forge_update_issue", {"ref": issue.ref, "title": "A", "labels": ["new"]}, "has no label"),
        ("forge_submit_review", {"ref": pr.ref, "verdict": "approve"}, "an approval would pass for theirs"),
    ]
    for tool, arguments, message in refusals:
        assert message in client.refused(tool, **arguments)
    assert gitea.log.count(lambda request: request.method != "GET") == 0
    assert "lacks the branch" in client.refused("forge_create_pull_request", repo=name, title="A", head="unpushed")

    client.call("forge_update_issue", ref=issue.ref, assignee="@Ann")
    assert gitea_repo.call("GET", f"/issues/{issue.number}")["assignee"]["login"] == "ann"
    remark = {"path": "docs/a.md", "line": 1, "body": "Just here"}
    client.call("forge_submit_review", ref=pr.ref, verdict="comment", comments=[remark])
    assert "Just here" in client.call("forge_get_pull_request", ref=pr.ref)
    assert "docs/a.md" in client.call("forge_list_pull_request_files", ref=pr.ref)
    listed = [client.call("forge_list_pull_requests", repo=name, paths=[path]) for path in ("docs", "doc")]
    assert [pr.ref in each for each in listed] == [True, False]


def test_long_lists_are_read_whole_and_one_bad_pull_request_stops_no_other(tenant, gitea, gitea_repo, monkeypatch):
    monkeypatch.setattr(gitea_api, "PAGE_SIZE", 1)
    bad, good = gitea_repo.open_pull_request(), gitea_repo.open_pull_request()
    for each in ("ann", "bob"):
        good.status(each), good.review(each)
    with gitea.inject(faults.wrong_shape(), times=None, when=f"/pulls/{bad.number}/reviews"):
        assert len(sweep(tenant)) == 1
    assert (PullRequest.objects.get().gate_reason, len(stored(good).checks)) == ("approved by ann, bob", 2)
    assert sweep(tenant) == []
    gitea.log.clear()
    assert sweep(tenant) == []
    assert gitea.log.count(lambda request: request.path.endswith(("/pulls/1", "/pulls/2"))) == 0


def test_a_gitea_that_fails_in_mid_sweep_is_left_alone_and_nothing_is_taken_for_deleted(tenant, gitea, gitea_repo):
    issues = [gitea_repo.open_issue() for _ in range(3)]
    assert sweep(tenant) == []
    with gitea.inject(faults.status(404), times=None, when="/issues/"):  # A proxy's own page.
        assert len(elsewhere(lambda: refresh(tenant.pk, "gitea", gitea_repo.full_name, [1, 2, 3]))) == 3
    assert all(stored(issue).is_open for issue in issues)

    client = Gitea(gitea_api.GiteaApi(gitea.url, gitea.site.token))

    def hang_from_now_on():
        client.api.transport.deadline = 0.2
        gitea.inject(faults.hang(), times=None)

    gitea.inject(faults.after(hang_from_now_on))
    with pytest.raises(RetryableError, match="did not answer within"):
        elsewhere(lambda: client.read(gitea_repo.full_name, [1, 2, 3]))
    assert gitea.log[-1].request.path.endswith(gitea_repo.full_name)


def test_a_grant_on_github_opens_nothing_on_gitea(tenant, gitea, gitea_repo, repo, user, agent, tools, api):
    issue = gitea_repo.open_issue()
    assert sweep(tenant) == []
    Grant.objects.all().delete()
    assert grant(user, f"{gitea_repo.owner}/*", "write").service == "github"
    gitea.log.clear()
    assert tools(agent).refused("forge_get_issue", ref=issue.ref).startswith("not_found")
    assert (len(gitea.log), api(user).get("issues")["results"]) == (0, [])


@pytest.mark.parametrize(
    ("host", "recorded"),
    [("git.example:3000", False), ("git.example", False), ("github.com", True), ("an-ssh-alias", True), ("", True)],
)
def test_a_remote_on_gitea_is_not_taken_for_its_namesake_on_github(tenant, repo, agent, api, host, recorded):
    Connection.objects.update(api_url="https://api.github.com")
    connect(tenant, "gitea", api_url="https://git.example:3000", secret="unused")
    remote = {"host": host, "repository": "acme/api", "branch": "fix"}
    api(agent).post("hooks/claude", {"hook_event_name": "Stop", "session_id": "s", **remote})
    assert WorkedBranch.objects.exists() is recorded


@pytest.mark.parametrize(
    "body",
    [
        b"[]",
        b'{"repository": {"id": 1, "full_name": "../../admin"}, "issue": {"number": 1}}',
        b'{"repository": {"id": 1, "full_name": "a/b"}, "issue": {"number": 99999999999}}',
    ],
)
def test_a_webhook_about_nothing_that_can_exist_is_ignored(body):
    assert webhooks.parse("issues", body) is None
