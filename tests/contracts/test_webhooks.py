import json
from functools import cache

import pytest

from forge.models import PendingRefresh
from forge.providers.github import manifest
from forge.providers.github.webhooks import subject_of
from tests.contracts.vendors import contract
from tests.fakes.github.webhooks import GitHubDelivery
from tests.forge.factories import subscribe
from tests.forge.steps import deliver

NAMED_BY = {
    "pull_request": ("", "pull_request", "number"),
    "pull_request_review": ("", "pull_request", "number"),
    "pull_request_review_thread": ("", "pull_request", "number"),
    "issues": ("", "issue", "number"),
    "issue_comment": ("", "issue", "number"),
    "check_run": ("@", "check_run", "head_sha"),
    "check_suite": ("@", "check_suite", "head_sha"),
    "status": ("@", "commit", "sha"),
}


@cache
def samples():
    return [
        (event, each) for event, payloads in json.loads(contract("github-webhooks.json")).items() for each in payloads
    ]


def members(value, path=()):
    if isinstance(value, dict):
        return {found for name, each in value.items() for found in {(*path, name), *members(each, (*path, name))}}
    return {found for each in value for found in members(each, path)} if isinstance(value, list) else set()


def test_a_new_app_subscribes_to_exactly_the_events_that_compass_reads():
    assert {event for event, payload in samples() if subject_of(event, payload)} == set(manifest.EVENTS)


@pytest.mark.slow
def test_every_sample_webhook_is_accepted_and_names_the_right_object(application, tenant, repo):
    for name in {payload["repository"]["full_name"].lower() for _, payload in samples() if "repository" in payload}:
        subscribe(tenant, name)
    for event, payload in samples():
        assert deliver(tenant, GitHubDelivery(event, payload)).status_code == 200
        expected = []
        if event in NAMED_BY:
            prefix, member, name = NAMED_BY[event]
            expected = [f"{prefix}{payload[member][name]}"]
        elif event == "repository":
            expected = ["survey"]
        hinted = list(PendingRefresh.objects.values_list("repo", "targets"))
        assert hinted == ([(payload["repository"]["full_name"].lower(), expected)] if expected else []), event
        PendingRefresh.objects.all().delete()


def test_a_sample_push_names_its_branch_and_a_tag_none():
    for payload in (payload for event, payload in samples() if event == "push"):
        kind, name = payload["ref"].split("/", 2)[1:]
        assert subject_of("push", payload).pushed_branch == (name if kind == "heads" else "")


def test_the_fakes_webhooks_hold_no_member_that_real_ones_lack(github):
    repo = github.add_repo("acme/api")
    pr = repo.open_pull_request(closes=[repo.open_issue()])
    pr.check("lint"), pr.status("legacy"), pr.add_thread().resolve(), pr.push(), pr.merge(), repo.rename("core")
    github.install("acme").select(), github.ping()
    for delivery in github.outbox:
        real = set().union(*(members(payload) for event, payload in samples() if event == delivery.event))
        assert members(delivery.payload) - real - {("installation",), ("installation", "id")} == set(), delivery.name
