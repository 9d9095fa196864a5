from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from compass.refs import Ref
from forge.observations import MergeRules, Requirement
from forge.providers.errors import NotFoundError, PermanentError, RetryableError
from forge.providers.github import AppKey, GitHub, GitHubApi
from tests.fakes import faults
from tests.fakes.github.accounts import APP_PERMISSIONS

YESTERDAY = datetime.now(UTC) - timedelta(days=1)


def as_app(github, url=None):
    return GitHub(GitHubApi(url or github.url, AppKey(str(github.app.id), github.app.private_key)))


def without(permission):
    return {name: level for name, level in APP_PERMISSIONS.items() if name != permission}


def test_each_owner_has_one_token_and_its_own_budget(github):
    for name in ("acme/api", "acme/web", "globex/app"):
        github.add_repo(name)
    client = as_app(github)
    client.locate("acme/api")
    github.installations["acme"].budgets["graphql"].exhaust()
    with pytest.raises(RetryableError, match="rate limit"):
        client.locate("acme/web")
    assert client.locate("globex/app")[0] == "globex/app"
    assert github.log.count("access_tokens") == 2


def test_a_token_is_replaced_before_it_expires_and_after_it_is_revoked(github):
    github.add_repo("acme/api")
    client = as_app(github)
    client.locate("acme/api")
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=57)):
        client.locate("acme/api")
        assert github.log.count("access_tokens") == 2
        github.installations["acme"].revoke_tokens()
        client.locate("acme/api")
    assert github.log.count("access_tokens") == 3


def test_a_transfer_or_a_fresh_installation_is_followed(github):
    repo, client = github.add_repo("acme/api"), as_app(github)
    client.locate("acme/api")
    github.install("acme")
    assert client.locate("acme/api")[0] == "acme/api"
    github.install("globex")
    repo.transfer("globex")
    assert client.locate("acme/api") == ("globex/api", str(repo.id))


def test_a_missing_installation_and_a_wrong_key_are_named(github):
    github.add_repo("acme/api", installed=False)
    with pytest.raises(NotFoundError, match="App is not installed on acme"):
        as_app(github).locate("acme/api")
    with pytest.raises(PermanentError, match="not an RSA key"):
        GitHubApi(github.url, AppKey("1", "a password"))


def test_an_enterprise_server_is_not_asked_about_stacks(github):
    github.absent_fields = {"stack"}
    pr = github.add_repo("acme/api").open_pull_request()
    assert as_app(github, github.enterprise_url).read("acme/api", [1])[1].head_sha == pr.head_sha
    assert github.log[-1].request.path == "/api/graphql"


def test_every_list_of_a_pull_request_is_read_to_its_end(github):
    pr = github.add_repo("acme/api").open_pull_request()
    for index in range(101):
        pr.push(force=True)
        pr.add_thread()
        pr.closes.append(pr.repo.open_issue(f"Issue {index}"))
    for index in range(201):
        pr.check(f"shard {index}")
    seen = as_app(github).read("acme/api", [1])[1]
    assert [len(each) for each in (seen.checks, seen.reviews, seen.threads, seen.closes)] == [201, 101, 101, 101]
    assert seen.force_pushed_at == pr.timeline[-1].created_at


def test_a_push_between_two_pages_spoils_the_reading(github):
    pr = github.add_repo("acme/api").open_pull_request()
    for index in range(101):
        pr.check(f"shard {index}")
    github.inject(faults.before(lambda: (pr.push(), pr.check("shard 0"))), when="NextPage")
    assert isinstance(as_app(github).read("acme/api", [1])[1], RetryableError)


def test_one_unreadable_pull_request_spares_the_rest_of_its_batch(github):
    repo = github.add_repo("acme/api")
    repo.open_pull_request(), repo.open_pull_request("Fine\x00 \ud800print")
    github.inject(faults.rewrite(lambda body: body["data"]["repository"]["n1"].pop("reviews")), when="Items")
    readings = as_app(github).read("acme/api", [1, 2, 3])
    assert isinstance(readings[1], RetryableError)
    assert readings[2].title == "Fine print"
    assert isinstance(readings[3], NotFoundError)


def test_without_the_actions_permission_namesakes_stay_apart(github):
    pr = github.add_repo("acme/api").open_pull_request()
    pr.check("test", "failure"), pr.check("test", workflow="Nightly")
    github.install("acme", permissions=without("actions"))
    assert len({check.workflow for check in as_app(github).read("acme/api", [1])[1].checks}) == 2


def test_required_checks_are_the_union_of_rulesets_and_protection(github):
    repo = github.add_repo("acme/api")
    repo.require_checks("release/1#a", "lint", app="github-actions")
    repo.require_checks("release/1#a", "legacy", source="protection")
    expected = MergeRules((Requirement("lint", 15368), Requirement("legacy")), protected=True)
    assert as_app(github).merge_rules("acme/api", "release/1#a") == expected


def test_a_survey_pages_through_what_is_open_but_stops_at_old_closed_pull_requests(github):
    repo = github.add_repo("acme/api")
    with time_machine.travel(YESTERDAY - timedelta(days=1)):
        for _ in range(70):
            repo.open_pull_request().close()
    for _ in range(55):
        repo.open_pull_request(), repo.open_issue()
    survey = as_app(github).survey("acme/api", since=YESTERDAY)
    assert (sum(summary.is_open for summary in survey.summaries), len(survey.issues)) == (55, 55)
    assert github.log.count("Survey") == 2


def test_a_moved_issue_is_traced_and_a_deleted_one_is_not(github):
    repo = github.add_repo("acme/api")
    repo.open_issue().delete()
    repo.open_issue().transfer(github.add_repo("acme/Web"))
    client = as_app(github)
    assert [client.trace(Ref("acme/api", number)) for number in (1, 2)] == [None, Ref("acme/web", 1)]
