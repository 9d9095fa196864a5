"""Signing in with GitHub, and staying signed in."""

from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from compass.core.tenancy import tenant_scope
from forge.models import AuditEntry, Connection, ForgeIdentity, GitHubApp
from tests.factories import UserFactory
from tests.fakes import faults
from tests.fakes.github import FakeGitHub
from tests.forge.factories import connect, grant
from tests.forge.github_site import consent
from tests.forge.steps import while_it_hangs
from tests.support.threads import at_once, elsewhere

ACCOUNTS, IDENTITIES, SECRET = "/settings/forge-accounts", "me/forge-identities", "/do/github/client-secret"
TOKENS = "/login/oauth/access_token"


@pytest.fixture
def admin(repo, github, tenant_admin, visitor):
    """An admin who has given the seeded App its client secret."""
    github.app.callback_urls = ["http://127.0.0.1/github/signed-in"]
    person = visitor(tenant_admin)
    assert "Let people sign in with GitHub" in person.get("/settings/connections").text
    pasted = {"client_id": f" {github.app.client_id}", "client_secret": f"{github.app.client_secret}\r\n"}
    assert person.post(SECRET, pasted).is_success
    github.log.clear()
    return person


@pytest.fixture
def person(admin, user, visitor):
    grant(user, "acme/*")
    person = visitor(user)
    assert "Sign in with GitHub" in person.get(ACCOUNTS).text
    return person


@pytest.fixture
def signed_in(person, github):
    assert person.get(consent(person, github, "ann")).headers["Location"] == ACCOUNTS
    github.log.clear()
    return person


@pytest.fixture
def review(repo, user, api):
    """Comments as the user, and gives the reply."""
    pr = repo.open_pull_request()
    seen = {"ref": pr.ref, "head_sha": pr.head_sha, "verdict": "comment"}
    return lambda body="Fine": api(user).send("POST", "pull-requests/review", seen | {"body": body})


def let_the_token_expire(github):
    ForgeIdentity.objects.update(expires_at=timezone.now())
    for token in github.tokens.values():
        if token.through_app_of:
            token.expires_at = timezone.now()


def test_a_person_signs_in_and_reviews_as_themselves(person, github, repo, review, user, api):
    back = consent(person, github, "ann", next="/pull-requests/acme/api/1")
    assert person.get(back).headers["Location"] == "/pull-requests/acme/api/1"
    assert github.log.requests("GET /login/oauth/authorize")[0].query["code_challenge_method"] == "S256"
    assert review().is_success
    assert [each.author.login for each in repo.pull_requests[0].reviews] == ["ann"]

    (listed,), page = api(user).get(IDENTITIES)["results"], person.get(ACCOUNTS).text
    assert listed.items() >= {"login": "ann", "usable": True, "signed_in": True}.items()
    assert "Signed in as ann" in page
    rows = [list(model.objects.values()) for model in (ForgeIdentity, GitHubApp, AuditEntry)]
    for secret in (github.app.client_secret, *github.tokens, *github.app.refresh_tokens):
        assert secret not in str([listed, page, rows])


@pytest.mark.parametrize("target", ["https://example.com/", "//example.com", "/\\example.com", "fleet"])
def test_signing_in_leads_on_only_to_a_page_of_compass(person, github, target):
    assert person.get(consent(person, github, "ann", next=target)).headers["Location"] == ACCOUNTS


def test_cancelling_or_a_failure_keeps_the_pasted_token(person, reviewer, github):
    before = list(ForgeIdentity.objects.values())
    assert person.get(consent(person, github, "bob", authorize="0")).headers["Location"] == ACCOUNTS
    for when in (TOKENS, "GET /user"):
        with github.inject(faults.status(502), when=when):
            assert "GitHub is in trouble" in person.get(consent(person, github, "bob")).text
    assert list(ForgeIdentity.objects.values()) == before


def test_a_forged_or_replayed_callback_signs_nobody_in(person, github, user, visitor):
    stranger = visitor(UserFactory(tenant=user.tenant))
    stranger.get(ACCOUNTS)
    theirs, mine = consent(stranger, github, "bob"), consent(person, github, "ann")
    assert [person.get(theirs).status_code, visitor(user).get(mine).status_code] == [403, 403]
    assert github.log.count(TOKENS) == 0

    their_code_with_my_state = theirs.partition("&")[0] + "&" + mine.partition("&")[2]
    assert "expired or was used before" in person.get(their_code_with_my_state).text  # PKCE stops this one.
    assert (person.get(mine).status_code, ForgeIdentity.objects.count()) == (403, 0)


def test_requests_at_once_share_one_renewal_and_the_next_renewal_works_too(signed_in, github, review):
    for renewals in (1, 2):
        let_the_token_expire(github)
        with github.inject(faults.stale(0.3), when=TOKENS):
            replies = at_once(*(partial(review, f"Remark {renewals}.{n}") for n in range(3)))
        assert [each.status_code for each in replies] == [201] * 3
        assert github.log.count(TOKENS) == renewals


def test_a_request_whose_token_is_renewed_under_it_does_not_end_the_sign_in(signed_in, github, review, tenant):
    def renew_in_another_request():
        elsewhere(tenant_scope(tenant.pk)(lambda: let_the_token_expire(github)))
        assert review("Another").is_success

    with github.inject(faults.before(renew_in_another_request), when="/graphql"):
        assert "Try again" in review().json()["detail"]
    assert (review().status_code, github.log.count(TOKENS)) == (201, 1)


def test_a_renewal_outlives_an_outage_and_a_process_that_died_holding_the_claim(signed_in, github, review):
    let_the_token_expire(github)
    with github.inject(faults.status(503), when=TOKENS):
        assert review().status_code == 503
    assert ForgeIdentity.objects.get().renewing_until is None
    ForgeIdentity.objects.update(renewing_until=timezone.now() + timedelta(seconds=0.2))
    assert review().is_success


@pytest.mark.parametrize("ending", ["revoked", "unused for six months", "revoked and never expiring"])
def test_an_ended_sign_in_says_so_and_signing_in_again_mends_it(person, github, review, ending):
    github.app.expires_user_tokens = "never" not in ending
    person.get(consent(person, github, "ann"))
    if "revoked" in ending:
        github.revoke_authorization("ann")
    else:
        let_the_token_expire(github)
        next(iter(github.app.refresh_tokens.values())).expires_at = timezone.now()
    for _ in range(2):
        github.log.clear()
        assert "Sign in again in Settings" in review().json()["detail"]
    assert len(github.log) == 0
    assert "has expired or was revoked" in person.get(ACCOUNTS).text
    person.get(consent(person, github, "ann"))
    assert review().is_success


def test_a_rotated_client_secret_is_named_and_costs_nobody_their_sign_in(admin, signed_in, github, review):
    old, github.app.client_secret = github.app.client_secret, "0a" * 20
    let_the_token_expire(github)
    assert "An admin has to enter a new client secret" in review().json()["detail"]

    before = list(GitHubApp.objects.values())
    assert "does not accept" in admin.post(SECRET, {"client_id": github.app.client_id, "client_secret": old}).text
    wrong_id = admin.post(SECRET, {"client_id": github.app.id, "client_secret": github.app.client_secret})
    assert f"is {github.app.client_id}" in wrong_id.text
    assert list(GitHubApp.objects.values()) == before
    admin.post(SECRET, {"client_id": github.app.client_id, "client_secret": github.app.client_secret})
    assert review().is_success


def test_a_pasted_token_replaces_a_sign_in_whole(signed_in, github, user, api):
    assert api(user).put(f"{IDENTITIES}/github", {"token": github.add_token("bob")})["signed_in"] is False
    assert ForgeIdentity.objects.values_list("refresh_token", "expires_at").get() == ("", None)


def test_sign_ins_outlive_a_new_key_but_nothing_goes_to_a_changed_address(signed_in, github, tenant, review):
    connect(tenant, "github", client_id=github.app.client_id, secret=github.app.private_key)
    assert review().is_success

    under_way = consent(signed_in, github, "ann")
    let_the_token_expire(github)
    with FakeGitHub() as other:
        connect(tenant, "github", api_url=other.url)
        assert (review().status_code, signed_in.get(under_way).status_code, len(other.log)) == (422, 422, 0)
    assert (GitHubApp.objects.count(), ForgeIdentity.objects.count()) == (0, 0)


def test_removing_the_connection_erases_the_client_secret_and_the_sign_ins(signed_in):
    Connection.objects.get().delete()
    assert (GitHubApp.objects.count(), ForgeIdentity.objects.count()) == (0, 0)


@pytest.mark.parametrize("meanwhile", ["deactivated", "connection changed"])
def test_a_sign_in_that_is_overtaken_stores_no_token(person, api, tenant_admin, github, meanwhile):
    back, root = consent(person, github, "ann"), api(tenant_admin)
    change = {
        "deactivated": lambda: root.patch("users/ada", {"active": False}),
        "connection changed": lambda: root.delete("connections/github"),
    }
    answer = while_it_hangs(github, lambda: person.get(back), change[meanwhile], when=TOKENS)
    assert (answer.status_code, meanwhile in answer.text, ForgeIdentity.objects.count()) == (422, True, 0)
