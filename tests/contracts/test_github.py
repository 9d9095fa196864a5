import json
from datetime import UTC, datetime, timedelta

import pytest
import requests

from compass.refs import Ref
from forge.providers.errors import NotFoundError
from forge.providers.github import AppKey, GitHub, GitHubApi, PersonalToken, apps, manifest
from merge_queue.providers import Candidate
from merge_queue.providers.github import GitHubQueue
from tests.contracts.vendors import graphql_violations, rest_violations, schema_violations
from tests.forge.github_site import submit


def violations(github):
    return [
        problem
        for exchange in github.log.history
        for problem in (
            graphql_violations("github.graphql", exchange) if exchange.request.document else rest_violations(exchange)
        )
    ]


def eventful_repository(github):
    """Every kind of object, and a null wherever GitHub can leave one."""
    repo = github.add_repo("acme/api")
    repo.require_checks("main", "lint", app="github-actions")
    repo.require_checks("main", "ci/legacy", source="protection")
    repo.require_approvals("main", code_owners=["ann"])
    repo.require("main", "code_scanning")
    busy = repo.open_pull_request(closes=[repo.open_issue(labels=["bug"])])
    busy.review("ann")
    busy.push(force=True)
    busy.check("lint", "failure")
    busy.check("build", "queued", app="buildkite")
    busy.status("ci/legacy", "pending")
    busy.dismiss(busy.review("bob"))
    busy.dismiss(busy.review(None), matched=False)
    busy.add_thread().resolve()
    busy.enqueue("awaiting_checks")
    for _ in range(100):
        busy.review("helper[bot]", "commented")
    orphan = repo.open_pull_request(fork=True, author=None, draft=True)
    orphan.head_repo = None
    orphan.conflict()
    merged = repo.open_pull_request()
    merged.enqueue()
    merged.merge()
    repo.stack(repo.open_pull_request(head="one"), repo.open_pull_request(base="one"))
    return repo


@pytest.mark.parametrize("base", ["url", "enterprise_url"])
def test_every_call_of_the_client_and_its_reply_fit_githubs_schemas(github, base):
    repo = eventful_repository(github)
    moved, deleted = repo.open_issue(), repo.open_issue()
    moved.transfer(github.add_repo("acme/web"))
    deleted.delete()
    client = GitHub(GitHubApi(getattr(github, base), AppKey(str(github.app.id), github.app.private_key)))

    client.api.check_credential()
    client.survey("acme/api", since=datetime.now(UTC) - timedelta(days=1))
    client.open_issues("acme/api")
    client.read("acme/api", [*repo.items, deleted.number])
    client.trace(Ref("acme/api", moved.number))
    client.trace(Ref("acme/api", deleted.number))
    client.merge_rules("acme/api", "main")
    client.merge_rules("acme/api", "no/such-branch")
    GitHubQueue(client.api).entries("acme/api", "main", [Candidate(pr.number) for pr in repo.pull_requests])
    repo.rename("core")
    GitHub(GitHubApi(getattr(github, base), AppKey(str(github.app.id), github.app.private_key))).locate("acme/api")
    with pytest.raises(NotFoundError):
        client.locate("acme/nothing")

    operations = {request.operation for request in github.log.requests()}
    assert operations == {None, "Survey", "Items", "NextPage", "Queue", "Locate", "Protection"}
    assert violations(github) == []


def test_the_calls_made_only_with_a_persons_token_fit_too(github):
    thread = github.add_repo("acme/api").open_pull_request().add_thread()
    client = GitHub(GitHubApi(github.url, PersonalToken(github.token)))
    assert client.check_access("acme/api", to_comment=False) is None
    client.reply_to_thread(client.get_item(Ref("acme/api", 1), lambda *_: None), thread.node_id, "Done")
    assert github.log.count("PendingReview") == 1
    assert violations(github) == []


def test_the_calls_about_the_credentials_fit_too(github):
    github.add_repo("acme/api")
    for credential in (PersonalToken(github.token), AppKey(str(github.app.id), github.app.private_key)):
        client = GitHub(GitHubApi(github.url, credential))
        assert len(client.standing().rate_limits) == 2
    assert [each.name for each in client.list_repositories()] == ["acme/api"]
    assert violations(github) == []


def test_the_fakes_other_routes_fit_too(github):
    eventful_repository(github)
    for path in ("/user", "/repos/acme/api", "/repos/acme/api/issues", "/repos/acme/api/branches/main/protection"):
        assert requests.get(github.url + path, headers={"Authorization": f"Bearer {github.token}"}).ok
    assert violations(github) == []


@pytest.mark.parametrize("base", ["url", "enterprise_url"])
def test_a_new_app_and_the_questions_about_it_fit_too(github, base):
    api_url, back = getattr(github, base), "https://compass.example.com/"
    content = manifest.build(
        name="Compass", public=True, home=back, made=back, installed=back, signed_in=[back], webhook=back
    )
    naming = requests.post(manifest.form_address(api_url, "", ""), {"manifest": json.dumps(content)})
    made = apps.convert(api_url, submit(naming.url, naming.text).headers["Location"].partition("code=")[2])
    assert schema_violations(github.log[-1].reply.json, "integration") == []
    assert schema_violations(manifest.PERMISSIONS, "app-permissions") == []

    github.log.history.clear()
    github.installation_requests["acme"] = github.account("ann")
    app = apps.OwnApp(api_url, AppKey(str(made.id), made.pem))
    assert (app.registration().installations_count, app.awaited_owners()) == (0, ["acme"])
    assert violations(github) == []


def test_a_request_or_reply_that_github_would_not_recognise_is_caught(github):
    eventful_repository(github)
    client = GitHub(GitHubApi(github.url, AppKey(str(github.app.id), github.app.private_key)))
    client.locate("acme/api")
    installation, token, query = github.log.history
    installation.request.query["colour"] = "red"
    token.reply.body = b'{"token": "t"}'
    query.reply.body = b'{"data": {"repository": {"databaseId": 1, "nameWithOwner": null}}}'
    assert len(violations(github)) == 3
