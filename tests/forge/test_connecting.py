"""An admin's connections, over REST. Every call names a fake's address, or keeps one that is stored."""

import logging
import os
from datetime import timedelta
from unittest import mock

import pytest
from django.core.management import call_command

from compass.core.encryption import decrypt
from compass.core.errors import InvalidArgument
from compass.environment import Environment, Host
from compass.launcher import LaunchError
from forge import sweeps
from forge.models import AuditEntry, Connection, Grant, Subscription
from forge.providers import registry
from forge.setup.schemas import Credentials
from tests.factories import UserFactory
from tests.fakes import faults
from tests.fakes.clock import now
from tests.fakes.github import FakeGitHub
from tests.fakes.wire import Reply
from tests.forge.factories import connect, grant
from tests.forge.steps import WEBHOOK_SECRET, sweep, while_it_hangs
from tests.support.threads import at_once, elsewhere


@pytest.fixture
def admin(api, tenant_admin):
    return api(tenant_admin)


@pytest.fixture
def other():
    """A second listener, which the operator has not allowed."""
    with FakeGitHub() as fake:
        yield fake


def stored():
    return list(Connection.objects.values("service", "api_url", "client_id", "secret", "webhook_secret"))


def seed(tenant, **variables):
    with mock.patch.dict(os.environ, variables):
        elsewhere(lambda: call_command("seed_forges", "--tenant", tenant.slug))


@pytest.mark.parametrize("pasted", ["{}", "  {}\r\n", '"{}"', "Bearer {}", "{}\N{ZERO WIDTH SPACE}"])
def test_a_pasted_token_and_an_address_with_a_slash_just_work(admin, allow, github, pasted):
    allow(github)
    token = pasted.format(github.token)
    saved = admin.put("connections/GitHub", {"token": token, "api_url": f" {github.url}/ "})
    assert saved.items() >= {"service": "github", "api_url": github.url, "health": "working"}.items()
    assert decrypt(Connection.objects.get().secret) == github.token
    assert admin.get("connections")["results"] == [saved]


@pytest.mark.parametrize(
    ("service", "typed", "tidied"),
    [
        ("github", "github.com/", "https://api.github.com"),
        ("github", "HTTPS://GitHub.com/acme/api", "https://api.github.com"),
        ("github", "git.example.com/api/v3/", "https://git.example.com/api/v3"),
        ("gitea", "https://git.example.com/api/v1/", "https://git.example.com"),
        ("gitea", "http://example.com:3000/git/user/settings/applications", "http://example.com:3000/git"),
        ("gitea", "https://git.example.com/api/swagger#/repository", "https://git.example.com"),
        ("gitea", "http://api/v1", "http://api/v1"),
        ("linear", "https://linear.app/acme/team/ENG", "https://api.linear.app/graphql"),
        ("trunk", "https://api.trunk.io/", "https://api.trunk.io/v1"),
    ],
)
def test_an_address_is_taken_as_a_browser_shows_it(service, typed, tidied):
    assert registry.PROVIDERS[service].tidy_address(Credentials.parse({"api_url": typed}).api_url) == tidied


@pytest.mark.parametrize("line_end", ["\r\n", " ", "\\n"])
def test_an_apps_key_works_whatever_became_of_its_line_ends(admin, allow, github, line_end):
    allow(github), github.add_repo("acme/api")
    key = github.app.private_key.replace("\n", line_end)
    admin.put("connections/github", {"app_id": github.app.id, "private_key": key, "api_url": github.url})
    checked = admin.get("connections/github")
    assert (checked["client_id"], checked["account"], checked["warning"]) == ("4242", "compass-test[bot]", "")
    assert [each["name"] for each in checked["rate_limits"]] == ["GraphQL points for acme", "REST requests for acme"]


def test_an_app_that_is_not_installed_yet_is_saved_with_a_warning(admin, allow, github):
    allow(github)
    admin.put("connections/github", {"app_id": "4242", "private_key": github.app.private_key, "api_url": github.url})
    assert "not installed anywhere" in admin.get("connections/github")["warning"]


def test_linear_and_trunk_are_tried_too(admin, allow, linear, trunk):
    allow(linear, trunk), linear.add_team("ENG")
    for service, fake in (("linear", linear), ("trunk", trunk)):
        refusal = admin.refused("PUT", f"connections/{service}", {"token": "wrong", "api_url": fake.url})
        assert (refusal["code"], stored()) == ("failed_precondition", [])
        assert "mistyped, or it has expired or been revoked. Nothing was saved." in refusal["detail"]
    application = {"client_id": linear.client_id, "client_secret": linear.client_secret, "api_url": linear.url}
    wrong = application | {"client_secret": "wrong"}
    assert "The client is invalid" in admin.refused("PUT", "connections/linear", wrong)["detail"]
    assert admin.put("connections/linear", application)["api_url"] == linear.graphql_url
    assert admin.put("connections/linear", {"token": linear.api_key, "api_url": linear.url})["client_id"] == ""
    assert admin.put("connections/trunk", {"token": trunk.token, "api_url": trunk.url})["webhook_url"] is None
    assert Connection.objects.get(service="linear").workspace == "acme"
    (limit,) = admin.get("connections/linear")["rate_limits"]
    assert (limit["remaining"], limit["limit"]) == (linear.budget.remaining, 1500)


def test_a_credential_that_will_not_do_names_the_cause_and_keeps_the_old_one(admin, github, repo):
    expired, no_scope = github.add_token("ann"), github.add_token("ann")
    github.tokens[expired].expires_at, github.tokens[no_scope].scopes = now(), ["gist"]
    before, app = stored(), {"app_id": "4242", "private_key": github.app.private_key}

    def refusal(**body):
        refused = admin.refused("PUT", "connections/github", {"api_url": github.url, **body})
        assert (refused["code"], stored()) == ("failed_precondition", before)
        assert refused["detail"].endswith("The stored connection stays as it was.")
        return refused["detail"]

    assert "Bad credentials. It is mistyped, or it has expired" in refusal(token=expired)
    assert "Give it the repo scope" in refusal(token=no_scope)
    assert "cannot read acme/api. GitHub has no repository" in refusal(token=github.add_token("ann", repos=[]))
    assert "A permission is missing" in refusal(token=github.add_token("ann", permissions={"contents": "read"}))
    assert "The id and the secret do not match" in refusal(**app | {"app_id": "1"})
    with github.inject(faults.reply(Reply(503, b"")), times=None):
        assert "in trouble (HTTP 503)" in refusal(token=github.token)
    github.install("acme", permissions={"metadata": "read", "contents": "read"})
    assert "The App lacks pull_requests: read" in refusal(**app)


def test_a_first_token_must_read_one_of_the_repositories_that_it_sees(admin, allow, github):
    allow(github), github.add_repo("acme/api")
    weak = {"token": github.add_token("ann", permissions={}), "api_url": github.url}
    assert "cannot read acme/api" in admin.refused("PUT", "connections/github", weak)["detail"]


def test_a_lost_repository_does_not_stand_in_the_way_of_a_new_token(admin, tenant, github, repo):
    Subscription.objects.create(repo="acme/aardvark")
    sweep(tenant)
    github.tokens[github.token].expires_at = expiry = now().replace(microsecond=0) + timedelta(days=30)
    admin.put("connections/github", {"token": github.token})
    assert admin.get("connections/github")["expires_at"] == expiry.isoformat().replace("+00:00", "Z")
    assert decrypt(Connection.objects.get().webhook_secret) == WEBHOOK_SECRET


@pytest.mark.parametrize(
    ("body", "field", "reason"),
    [
        ({}, "token", "needs its token"),
        ({"token": "a", "app_id": "1"}, "private_key", "is required with app_id"),
        ({"token": "a", "client_id": "1", "client_secret": "b"}, "client_secret", "cannot go with token"),
        ({"app_id": "1", "private_key": "hush"}, "private_key", "whole text of the .pem file"),
        ({"app_id": "1", "private_key": "-----BEGIN KEY----- hush -----END KEY-----"}, "private_key", "not an RSA key"),
        ({"token": "hush\N{HORIZONTAL ELLIPSIS}"}, "token", "a character that no token has"),
    ],
)
def test_a_mistake_is_named_without_a_call(admin, allow, github, body, field, reason):
    allow(github)
    refusal = admin.refused("PUT", "connections/github", body | {"api_url": github.url})
    assert (refusal["code"], refusal["field"], len(github.log)) == ("invalid_argument", field, 0)
    assert reason in refusal["detail"]
    assert "hush" not in refusal["detail"]


def test_a_host_that_the_operator_has_not_allowed_gets_no_request(admin, visitor, tenant_admin, allow, github, other):
    allow(github)
    person, here, there = visitor(tenant_admin), *(each.url.removeprefix("http://") for each in (github, other))
    person.get("/settings/connections")
    for service in registry.PROVIDERS:
        body = {"token": other.token, "api_url": other.url}
        refusal = admin.refused("PUT", f"connections/{service}", body)
        assert (refusal["code"], refusal["field"]) == ("failed_precondition", "api_url")
        assert f"COMPASS_FORGE_HOSTS={there} make run" in refusal["detail"]
        assert person.post(f"/do/connections/{service}", body).json() == refusal
    for disguised in (f"http://{here}@{there}", f"http://{there}\\.{here}", f"http://{there}#{here}", f"//{there}"):
        admin.refused("PUT", "connections/gitea", {"token": other.token, "api_url": disguised})
    with github.inject(faults.reply(Reply(307, b"", {"Location": f"{other.url}/user"}))):
        redirected = admin.refused("PUT", "connections/github", {"token": github.token, "api_url": github.url})
    assert "pointed to another host" in redirected["detail"]
    form = {"service": "gitea", "api_url": other.url, "new_secret": other.token}
    assert "has no public address" in person.post("/admin/forge/connection/add/", form).text
    assert (len(other.log), stored()) == (0, [])


@pytest.mark.parametrize(
    ("listed", "address", "allowed"),
    [
        ("Git.Example.com", "http://git.example.com:3000", True),
        ("a.example.com; https://git.example.com/", "https://git.example.com/git", True),
        ("git.example.com:443", "https://git.example.com", True),
        ("[::1]:3000", "http://[::1]:3000", True),
        ("https://git.example.com", "http://git.example.com", False),
        ("git.example.com:3000", "http://git.example.com:3001", False),
        ("example.com", "https://git.example.com", False),
    ],
)
def test_the_setting_names_hosts_with_or_without_a_port(monkeypatch, listed, address, allowed):
    monkeypatch.setenv("COMPASS_FORGE_HOSTS", listed)
    assert any(Host.parse(each).covers(Host.parse(address)) for each in Environment.read().forge_hosts) == allowed


@pytest.mark.parametrize("listed", ["*", "*.example.com", "example.com:web"])
def test_a_setting_that_names_no_host_stops_the_start(monkeypatch, listed):
    monkeypatch.setenv("COMPASS_FORGE_HOSTS", listed)
    with pytest.raises(LaunchError, match="COMPASS_FORGE_HOSTS should list hosts"):
        Environment.read()


def test_a_seeded_host_stays_allowed_for_that_tenant_alone(admin, api, tenant, new_tenant, github):
    seed(tenant, COMPASS_GITHUB_TOKEN=github.token, COMPASS_GITHUB_API_URL=github.url)
    assert [each["api_url"] for each in admin.get("connections")["results"]] == [github.url]
    admin.delete("connections/github")
    body = {"token": github.token, "api_url": github.enterprise_url}
    assert admin.put("connections/github", body)["api_url"] == github.enterprise_url
    foreigner = api(UserFactory(tenant=new_tenant(), admin=True))
    assert "COMPASS_FORGE_HOSTS" in foreigner.refused("PUT", "connections/github", body)["detail"]


def test_no_stored_secret_goes_to_a_changed_address(admin, api, user, tenant, allow, github, repo, other):
    allow(other), other.add_repo("acme/api"), grant(user), repo.open_pull_request(), sweep(tenant)
    api(user).put("me/forge-identities/github", {"token": github.add_token("ann")})
    for body in ({}, {"webhook_secret": "new"}, {"token": " "}):
        assert (
            "never sent to another"
            in admin.refused("PUT", "connections/github", body | {"api_url": other.url})["detail"]
        )
    assert len(other.log) == 0
    admin.put("connections/github", {"token": other.token, "api_url": other.url})
    review = {"ref": "acme/api#1", "head_sha": "1" * 40, "verdict": "approve"}
    assert "address has changed" in api(user).refused("POST", "pull-requests/review", review)["detail"]
    for variables in ({"COMPASS_GITHUB_TOKEN": github.token}, {"COMPASS_GITHUB_API_URL": github.url}):
        with pytest.raises(InvalidArgument, match=f"An admin has connected GitHub at {other.url}"):
            seed(tenant, **variables)
    assert {each.request.headers["Authorization"] for each in other.log} == {f"Bearer {other.token}"}


def test_a_forge_at_an_admins_address_cannot_point_compass_at_another_host(
    admin, tenant_admin, allow, github, log_storage
):
    allow(github), grant(tenant_admin)
    run = github.add_repo("acme/api").open_pull_request().check("lint", "failure")
    log_storage.write(run, b"It broke")
    admin.put("connections/github", {"token": github.token, "api_url": github.url})
    asked = {"repo": "acme/api", "check_run_id": run.id}
    assert "add it to COMPASS_FORGE_HOSTS" in admin.refused("GET", "forge/check-log", params=asked)["detail"]
    assert len(log_storage.log) == 0
    allow(github, log_storage)
    assert admin.get("forge/check-log", **asked)["text"] == "It broke"


def test_two_admins_at_once_leave_one_address_with_its_own_secret(admin, allow, github, other):
    allow(github, other)
    puts = [{"token": each.token, "api_url": each.url} for each in (github, other)]
    saved = at_once(*(lambda body=body: admin.put("connections/github", body) for body in puts))
    assert [each["service"] for each in saved] == ["github", "github"]
    (connection,) = stored()
    assert {"token": decrypt(connection["secret"]), "api_url": connection["api_url"]} in puts


def test_no_secret_is_returned_logged_or_audited(admin, visitor, tenant_admin, allow, github, caplog):
    allow(github), caplog.set_level(logging.DEBUG)
    body = {"token": github.token, "api_url": github.url, "webhook_secret": "hush-hush"}
    with github.inject(faults.reply(Reply(401, f'{{"message": "Not {github.token}"}}'.encode()))):
        said = [admin.refused("PUT", "connections/github", body)]
    said += [admin.put("connections/github", body), admin.get("connections"), admin.get("connections/github")]
    connection, person = Connection.objects.get(), visitor(tenant_admin)
    parts = [f"/settings/connections{part}" for part in ("", "/github/standing", "/github/findings")]
    said += [person.get(path).text for path in (*parts, f"/admin/forge/connection/{connection.pk}/change/")]
    text = str([said, caplog.text, list(AuditEntry.objects.values())])
    assert "Not [secret]" in text
    assert not [
        each for each in (github.token, "hush-hush", connection.secret, connection.webhook_secret) if each in text
    ]


def test_a_webhook_secret_is_changed_without_a_call(admin, tenant, github, repo):
    github.stop()
    saved = admin.put("connections/github", {"webhook_secret": " new\n"})
    assert saved["webhook_url"].endswith(f"/webhooks/github/{tenant.slug}")
    assert (saved["accepts_webhooks"], decrypt(Connection.objects.get().webhook_secret)) == (True, "new")
    assert not admin.put("connections/github", {"webhook_secret": ""})["accepts_webhooks"]


def test_removing_a_connection_pauses_its_subscriptions_until_the_next_one(admin, tenant, user, github, repo):
    grant(user), repo.open_pull_request()
    admin.delete("connections/github")
    assert [str(error) for error in sweep(tenant)] == ["There is no GitHub connection."]
    assert (stored(), Grant.objects.count()) == ([], 1)
    assert admin.refused("DELETE", "connections/github")["code"] == "not_found"
    admin.put("connections/github", {"token": github.token, "api_url": github.url})
    assert Subscription.objects.get().next_sweep_at <= now()
    assert sweep(tenant) == []


@pytest.mark.parametrize("meanwhile", ["removed", "replaced"])
def test_trying_the_stored_secret_does_not_bring_it_back(admin, tenant, github, repo, meanwhile):
    change = {
        "removed": lambda: admin.delete("connections/github"),
        "replaced": lambda: connect(tenant, "github", client_id="", secret=github.token),
    }
    refusal = while_it_hangs(github, lambda: admin.refused("PUT", "connections/github", {}), change[meanwhile])
    assert "replaced or removed" in refusal["detail"]
    assert [decrypt(each["secret"]) for each in stored()] == ([github.token] if meanwhile == "replaced" else [])


def test_an_admin_who_is_deactivated_during_the_trial_saves_nothing(admin, api, tenant, allow, github):
    allow(github)
    colleague, body = api(UserFactory(tenant=tenant, admin=True)), {"token": github.token, "api_url": github.url}
    refusal = while_it_hangs(
        github,
        lambda: admin.refused("PUT", "connections/github", body),
        lambda: colleague.patch("users/root", {"active": False}),
    )
    assert (refusal["code"], stored()) == ("permission_denied", [])


def test_a_sweep_that_fails_under_the_old_credentials_does_not_mark_the_new_ones(admin, tenant, github, repo):
    connect(tenant, "github", client_id="", secret=(old := github.add_token("leaver")))
    subscription = Subscription.objects.get()

    def replace():
        del github.tokens[old]
        admin.put("connections/github", {"token": github.token})

    assert while_it_hangs(github, lambda: elsewhere(lambda: sweeps.run(tenant.pk, subscription.pk)), replace)
    assert [admin.get(route)["results"][0]["health"] for route in ("connections", "subscriptions")] == [
        "working",
        "unread",
    ]
    assert Subscription.objects.get().next_sweep_at <= now()


def test_an_address_without_a_scheme_that_serves_plain_http_is_explained(admin, allow, github):
    allow(github)
    body = {"token": github.token, "api_url": github.url.removeprefix("http://")}
    assert "with http rather than https" in admin.refused("PUT", "connections/github", body)["detail"]
