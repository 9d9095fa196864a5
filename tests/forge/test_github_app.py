"""Connect GitHub: making an App from a manifest, and installing it."""

import logging
import re
from datetime import timedelta
from pathlib import Path

import pytest

from compass.core.encryption import decrypt
from compass.environment import Host
from compass.web import states
from forge.github_app.schemas import NewApp
from forge.models import AuditEntry, Connection, GitHubApp
from forge.providers.github import manifest
from forge.providers.github.transport import api_url_of
from tests.factories import UserFactory
from tests.fakes import faults
from tests.fakes.github.accounts import APP_PERMISSIONS
from tests.forge.factories import connect, subscribe
from tests.forge.github_site import press, register_app

CONNECTIONS, REPOSITORIES = "/settings/connections", "/settings/repositories"
CONVERSION = "/conversions"


@pytest.fixture
def admin(tenant_admin, visitor, github, settings):
    settings.FORGE_HOSTS = [Host.parse(github.url)]
    github.members["acme"] = {"operator": "owner", "ann": "member"}
    github.add_repo("acme/api", installed=False)
    person = visitor(tenant_admin)
    person.get(CONNECTIONS)
    return person


def make(admin, github, **form):
    """Returns the page on which the new App is installed."""
    return admin.get(register_app(admin, github, **form)).headers["Location"]


def on_waiting_app(admin, button):
    return admin.post(f"/do/github/apps/{GitHubApp.objects.latest('pk').pk}", {button: "1"})


def test_one_button_leads_from_no_connection_to_an_installed_app_with_a_webhook(admin, github, settings, caplog):
    settings.PUBLIC_URL = settings.BASE_URL = "https://compass.example.com"
    caplog.set_level(logging.INFO)
    back = register_app(admin, github, organisation="acme")
    installing = admin.get(back).headers["Location"]
    assert installing.startswith(f"{github.url}/github-apps/compass-acme/installations/new?state=")
    assert not Connection.objects.exists()
    assert admin.get(press(installing, owner="acme")).headers["Location"] == REPOSITORIES

    app, connection = github.app, Connection.objects.get()
    assert (app.owner, app.public, app.permissions) == ("acme", False, APP_PERMISSIONS)
    assert app.events == list(manifest.EVENTS)
    assert app.webhook_url == f"https://compass.example.com/webhooks/github/{connection.tenant.slug}"
    assert app.callback_urls == ["http://127.0.0.1/github/signed-in", "https://compass.example.com/github/signed-in"]
    assert (connection.api_url, connection.client_id) == (github.enterprise_url, str(app.id))
    assert (decrypt(connection.secret), decrypt(connection.webhook_secret)) == (
        app.private_key.strip(),
        app.webhook_secret,
    )
    assert GitHubApp.objects.get().private_key == ""

    logged = [each.getMessage() for each in caplog.records if not each.name.startswith("httpx")]
    rows = [list(model.objects.values()) for model in (GitHubApp, Connection, AuditEntry)]
    page = admin.get(CONNECTIONS).text
    assert "People can sign in with GitHub" in page
    for secret in (app.client_secret, app.webhook_secret, app.private_key[40:80], re.search(r"code=(\w+)", back)[1]):
        assert secret not in str([logged, rows, page])


def test_with_no_public_address_a_person_gets_an_app_without_a_webhook(admin, github):
    assert "no public address" in admin.get(CONNECTIONS).text
    admin.get(press(make(admin, github, public="true"), owner="operator"))
    app = github.app
    assert (app.owner, app.public, app.webhook_url, app.events) == ("operator", True, None, [])
    assert Connection.objects.get().webhook_secret == ""


def test_only_the_page_that_posts_the_manifest_may_send_a_form_elsewhere(admin, github):
    onward = admin.post("/do/github/apps", {"address": github.url}).headers["HX-Redirect"]
    rules = [
        set(re.search("form-action ([^;]*)", admin.get(path).headers["Content-Security-Policy"])[1].split())
        for path in (onward, CONNECTIONS)
    ]
    assert rules == [{"'self'", "http:", "https:"}, {"'self'"}]


def test_an_app_waits_for_its_installation_and_then_for_an_owners_approval(admin, github):
    make(admin, github, organisation="acme")  # The person leaves GitHub's page without installing it.
    assert "It is not installed yet." in admin.get(CONNECTIONS).text

    github.visitor = "ann"
    asked = press(on_waiting_app(admin, "install").headers["HX-Redirect"], owner="acme")
    assert admin.get(asked).headers["Location"] == CONNECTIONS
    assert "An owner of acme has yet to approve" in admin.get(CONNECTIONS).text
    assert not Connection.objects.exists()

    github.install("acme")
    assert on_waiting_app(admin, "check").headers["HX-Redirect"] == REPOSITORIES
    assert Connection.objects.get().client_id == str(github.app.id)


def test_the_old_connection_and_the_new_key_both_stay_until_the_app_can_do_the_work(admin, github, tenant):
    connect(tenant, "github", api_url=github.url, secret=github.token)
    subscribe(tenant, "acme/api")
    before = list(Connection.objects.values())
    installed = press(make(admin, github, public="true"), owner="operator")
    with github.inject(faults.status(503), times=None):
        assert admin.get(installed).headers["Location"] == CONNECTIONS
    assert "GitHub is in trouble" in admin.get(CONNECTIONS).text
    on_waiting_app(admin, "check")
    assert "cannot read acme/api" in admin.get(CONNECTIONS).text
    assert list(Connection.objects.values()) == before

    github.install("acme")
    on_waiting_app(admin, "check")
    assert Connection.objects.get().client_id == str(github.app.id)


def test_a_second_app_does_not_displace_a_waiting_one_until_that_is_discarded(admin, github):
    make(admin, github), make(admin, github)
    assert GitHubApp.objects.exclude(private_key="").count() == 2
    on_waiting_app(admin, "discard")
    assert GitHubApp.objects.count() == 1


def test_the_key_is_collected_on_a_second_try_if_github_was_down(admin, github):
    back = register_app(admin, github)
    with github.inject(faults.status(502), when=CONVERSION):
        failed = admin.get(back)
    assert (failed.status_code, "Try again" in failed.text, GitHubApp.objects.count()) == (503, True, 0)
    assert admin.get(back).status_code == 302
    assert decrypt(GitHubApp.objects.get().private_key) == github.app.private_key


def test_a_key_that_never_arrived_is_explained(admin, github):
    back = register_app(admin, github)
    with github.inject(faults.lose_reply(), when=CONVERSION):
        admin.get(back)
    assert "generate a private key for it there" in admin.get(back).text


def test_a_forged_foreign_late_or_replayed_callback_changes_nothing(admin, github, tenant_admin, visitor, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(states, "LIFE", timedelta(0))
        late = admin.post("/do/github/apps", {"address": github.url}).headers["HX-Redirect"].partition("?")[2]
    back = register_app(admin, github)
    stateless = back.partition("&state=")[0]
    other_browser, other_admin = visitor(tenant_admin), visitor(UserFactory(tenant=tenant_admin.tenant, admin=True))
    attempts = [(admin, each) for each in (stateless, f"{stateless}&state=x", f"{stateless}&{late}")]
    attempts += [(each, back) for each in (other_browser, other_admin, type(admin)())]
    attempts.append((admin, back.replace("/made", "/signed-in")))
    assert [person.get(address).status_code for person, address in attempts] == [403] * 7
    assert github.log.count(CONVERSION) == 0

    installed = press(admin.get(back).headers["Location"], owner="operator")
    assert (admin.get(back).status_code, github.log.count(CONVERSION)) == (403, 1)
    for person, address in [(admin, installed.partition("&state=")[0]), (other_browser, installed)]:
        assert person.get(address).headers["Location"] == CONNECTIONS
    assert not Connection.objects.exists()


def test_an_installation_that_only_the_address_claims_connects_nothing(admin, github):
    state = make(admin, github).partition("?")[2]
    assert admin.get(f"/github/installed?installation_id=1&setup_action=install&{state}").status_code == 302
    assert not Connection.objects.exists()


def test_an_admin_who_was_demoted_on_the_way_makes_nothing(admin, github, tenant_admin):
    back = register_app(admin, github)
    type(tenant_admin).objects.filter(pk=tenant_admin.pk).update(is_admin=False)
    assert (admin.get(back).status_code, github.log.count(CONVERSION)) == (403, 0)


def test_a_host_that_the_operator_has_not_allowed_is_never_called(admin, github, settings):
    back = register_app(admin, github)
    settings.FORGE_HOSTS = []
    github.log.clear()
    for refusal in (admin.post("/do/github/apps", {"address": github.url}), admin.get(back)):
        assert (refusal.status_code, "COMPASS_FORGE_HOSTS" in refusal.text) == (422, True)
    assert len(github.log) == 0


@pytest.mark.parametrize("typed", ["acme", " @acme\n", "https://github.com/acme/", "github.com/orgs/acme"])
def test_an_organisation_is_read_as_people_type_it(typed):
    assert NewApp.parse({"organisation": typed}).organisation == "acme"


@pytest.mark.parametrize(
    ("typed", "api_url", "form"),
    [
        ("", "https://api.github.com", "https://github.com"),
        ("https://www.GitHub.com/", "https://api.github.com", "https://github.com"),
        ("acme.ghe.com", "https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("git.example.com/acme", "https://git.example.com/api/v3", "https://git.example.com"),
        ("http://git.example.com:81/api/v3/", "http://git.example.com:81/api/v3", "http://git.example.com:81"),
    ],
)
def test_an_address_is_read_as_people_type_it(typed, api_url, form):
    assert api_url_of(typed) == api_url
    assert manifest.form_address(api_url, "", "s") == f"{form}/settings/apps/new?state=s"


@pytest.mark.parametrize(
    ("host", "from_the_internet", "from_an_enterprise_server"),
    [
        ("compass.example.com", True, True),
        ("compass", False, True),
        ("compass.internal", False, True),
        ("10.1.2.3:8000", False, True),
        ("localhost:8000", False, False),
        ("[::1]", False, False),
    ],
)
def test_a_webhook_is_asked_for_only_where_github_could_send_it(host, from_the_internet, from_an_enterprise_server):
    reached = [manifest.can_reach(api_url_of(site), f"https://{host}") for site in ("", "git.example.com")]
    assert reached == [from_the_internet, from_an_enterprise_server]


def test_the_guide_lists_the_permissions_and_events_of_the_manifest():
    guide = (Path(__file__).parents[2] / "docs/guides/connect-github.md").read_text()
    rows = re.findall(r"^\| [\w ]+ \(`(\w+)`\) \| (Read|Write) \|[^|]*\|([^|]*)\|", guide, re.MULTILINE)
    assert {name: level.lower() for name, level, _ in rows} == manifest.PERMISSIONS
    assert sorted(event for *_, events in rows for event in re.findall(r"`(\w+)`", events)) == list(manifest.EVENTS)
