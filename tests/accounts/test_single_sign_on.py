"""Who gets in through the provider, and who does not."""

import base64
import hashlib
import logging
import socket
from contextlib import closing
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.contrib.sessions.models import Session
from django.utils import timezone

from compass.accounts.models import Account, OidcIdentity
from compass.accounts.oidc.claims import GOOGLE, Claims
from compass.environment import Environment
from compass.inbox.models import Destination
from compass.launcher import LaunchError
from compass.ops.doctor import single_sign_on as doctor
from forge.models import Grant
from tests.factories import UserFactory
from tests.fakes.oidc import OidcProvider
from tests.support.clients import IN_PROCESS, Visitor

BEGIN, CALLBACK, FINISH = "/sign-in/oidc", "/sign-in/oidc/callback", "/sign-in/oidc/finish"
CONFIGURATION = "/.well-known/openid-configuration"


@pytest.fixture(scope="module")
def running_provider():
    with closing(OidcProvider()) as provider:
        yield provider


@pytest.fixture
def provider(running_provider, application, settings, tenant):
    running_provider.rewrites.clear()
    configure(settings, running_provider.register(IN_PROCESS))
    settings.OIDC_TENANT, settings.OIDC_ALLOWED_DOMAINS, settings.BASE_URL = tenant.slug, ["kite.example"], IN_PROCESS
    return running_provider


def configure(settings, values):
    for name, value in values.items():
        setattr(settings, name, value)


def come_back(person, query):
    answer = person.get(CALLBACK, **query)
    return person.get(FINISH) if answer.headers.get("Location") == FINISH else answer


def sign_in(provider, subject, start=BEGIN, **query):
    """Returns a new visitor who has been to the provider and back, and the last answer that they got."""
    person = Visitor()
    return person, come_back(person, provider.authorize(person.get(start, **query).headers["Location"], subject))


def link(provider, person, subject):
    person.get("/settings/password")
    return come_back(person, provider.authorize(person.post("/do/single-sign-on").headers["HX-Redirect"], subject))


def handle_of(person):
    return person.get("/api/v1/me").json().get("handle")


def invitation(admin, handle):
    return urlsplit(admin.post("users", {"handle": handle})["sign_in_url"]).path + "/oidc"


def test_a_verified_address_in_an_allowed_domain_joins_as_a_member_and_is_then_known_by_its_subject(provider):
    subject = provider.add("Ada.Byron+work@Kite.Example", name="Ada\nByron")
    person, answer = sign_in(provider, subject, next="/fleet?q=a+b")
    assert (handle_of(person), answer.headers["Location"]) == ("ada-byron", "/fleet?q=a+b")
    user = Account.objects.get()
    assert (user.display_name, user.is_admin, Grant.objects.count()) == ("Ada Byron", False, 0)
    assert Session.objects.get(pk=person.cookies["compass_session"]).expire_date > timezone.now() + timedelta(days=89)

    provider.add("married@elsewhere.example", subject)
    for elsewhere in ("//evil.example", "https://evil.example/", "/\\evil.example"):
        person, answer = sign_in(provider, subject, next=elsewhere)
        assert (handle_of(person), answer.headers["Location"]) == ("ada-byron", "/")
    assert OidcIdentity.objects.get().email == "married@elsewhere.example"


@pytest.mark.parametrize(
    ("given", "address"),
    [
        ({"email": " Ada@KITE.example ", "email_verified": "True"}, "ada@kite.example"),
        *(({"email": "a@kite.example", "email_verified": mark}, "") for mark in (False, "false", None, "", 1, [True])),
        ({"email": "a@\N{KELVIN SIGN}ite.example"}, ""),
        ({"email": "a@k\N{CYRILLIC SMALL LETTER BYELORUSSIAN-UKRAINIAN I}te.example"}, ""),
        ({"email": "a@evil.example@kite.example"}, ""),
        *(({"email": odd}, "") for odd in ("kite.example", "@kite.example", "a\0@kite.example", ["a@kite.example"])),
    ],
)
def test_only_a_plain_verified_address_counts(given, address):
    assert Claims.read("https://id.example", {"sub": "1", "email_verified": True, **given}).email == address


def test_a_private_google_account_does_not_vouch_for_a_work_address():
    given = {"sub": "1", "email": "a@kite.example", "email_verified": True}
    assert [Claims.read(GOOGLE, given | extra).email for extra in ({}, {"hd": "kite.example"})] == ["", given["email"]]


def test_nobody_else_joins_uninvited(provider, settings):
    people = [provider.add(f"a@{host}") for host in ("eng.kite.example", "kite.example.evil.example", "xkite.example")]
    people += [provider.add("a@kite.example", email_verified=mark) for mark in (False, None)]
    for subject in people:
        person, answer = sign_in(provider, subject)
        assert (answer.status_code, "for an invitation" in answer.text, handle_of(person)) == (403, True, None)
    settings.OIDC_ALLOWED_DOMAINS = []
    assert sign_in(provider, provider.add("a@kite.example"))[1].status_code == 403
    assert not Account.objects.exists()


def test_an_address_that_the_id_token_does_not_vouch_for_is_asked_of_userinfo(provider):
    subject = provider.add("ada@kite.example", email_verified=None)
    provider.rewrites["/userinfo"] = lambda answer: {"sub": subject, "email_verified": True}
    assert sign_in(provider, subject)[1].status_code == 403
    provider.rewrites["/userinfo"] = lambda answer: answer | {"email_verified": True, "sub": "another"}
    assert sign_in(provider, subject)[1].status_code == 503
    provider.rewrites["/userinfo"] = lambda answer: answer | {"email_verified": True}
    assert handle_of(sign_in(provider, subject)[0]) == "ada"


def test_an_address_or_a_name_never_finds_an_account(provider, user, agent):
    person, answer = sign_in(provider, provider.add("ada@kite.example"))
    assert ("Are you @ada?" in answer.text, handle_of(person)) == (True, None)
    person.post(FINISH)
    assert handle_of(person) == "ada-2"
    person, answer = sign_in(provider, provider.add("ADA@kite.example"))
    assert ("another sign-in" in answer.text, handle_of(person)) == (True, None)
    joined = [sign_in(provider, provider.add(f"{mailbox}@kite.example"))[0] for mailbox in ("mira", "me", "李")]
    assert [handle_of(each) for each in joined] == ["mira-2", "me-2", "user"]


def test_an_invitation_lets_any_account_in_once_and_links_it(provider, api, tenant_admin):
    start, subject = invitation(api(tenant_admin), "bob"), provider.add("b@elsewhere.example", name="Bob")
    late = Visitor()
    at_the_provider = late.get(start).headers["Location"]
    assert handle_of(sign_in(provider, subject, start)[0]) == handle_of(sign_in(provider, subject)[0]) == "bob"
    assert "has been used" in come_back(late, provider.authorize(at_the_provider, provider.add())).text

    second = invitation(api(tenant_admin), "cy")
    assert "belongs to @bob" in sign_in(provider, subject, second)[1].text
    assert handle_of(sign_in(provider, provider.add(), second)[0]) == "cy"


def test_a_user_links_and_unlinks_an_account_that_nobody_else_has(provider, visitor, tenant, user):
    ada, bob, subject = visitor(user), visitor(UserFactory(tenant=tenant)), provider.add("countess@kite.example")
    assert link(provider, ada, subject).headers["Location"] == "/settings/password"
    assert handle_of(sign_in(provider, subject)[0]) == "ada"
    assert link(provider, bob, subject).status_code == link(provider, ada, provider.add()).status_code == 409
    ada.post("/do/single-sign-on", {"unlink": "1"}).raise_for_status()
    assert "was unlinked" in sign_in(provider, subject)[1].text
    link(provider, bob, subject)
    assert handle_of(sign_in(provider, subject)[0]) == handle_of(bob)


def test_a_deactivated_person_stays_out(provider, api, visitor, tenant, tenant_admin):
    admin, subjects = api(tenant_admin), {}
    for handle in ("linked", "unlinked", "never"):
        person = visitor(UserFactory(tenant=tenant, handle=handle))
        subjects[handle] = provider.add(f"{handle}@kite.example")
        if handle != "never":
            link(provider, person, subjects[handle])
        if handle == "unlinked":
            person.post("/do/single-sign-on", {"unlink": "1"})
        admin.patch(f"users/{handle}", {"active": False})
        person, answer = sign_in(provider, subjects[handle])
        assert ("deactivated" in answer.text, handle_of(person)) == (True, None)
    assert sign_in(provider, subjects["unlinked"], invitation(admin, "again"))[1].status_code == 403
    admin.patch("users/linked", {"active": True})
    assert handle_of(sign_in(provider, subjects["linked"])[0]) == "linked"


def test_it_serves_one_tenant_and_one_issuer(provider, api, visitor, new_tenant, user):
    foreigner = UserFactory(tenant=new_tenant(), admin=True)
    assert Visitor().get(invitation(api(foreigner), "bob")).status_code == 401
    outsider = visitor(foreigner)
    assert "Single sign-on" not in outsider.get("/settings/password").text
    assert outsider.post("/do/single-sign-on").status_code == 404
    subject = provider.add()
    OidcIdentity.objects.create(user=user, issuer="https://former.example", subject=subject)
    assert sign_in(provider, subject)[1].status_code == 403


def test_a_forged_replayed_or_late_callback_lets_nobody_in(provider, time_machine, caplog):
    caplog.set_level(logging.INFO)
    subject, person, other = provider.add("ada@kite.example"), Visitor(), Visitor()

    def answer_for(browser):
        return provider.authorize(browser.get(BEGIN).headers["Location"], subject)

    mine, stolen = answer_for(person), answer_for(person)
    for forged in (mine, {"code": mine["code"]}, {**answer_for(other), "code": "made-up"}, {"error": "<b>call us"}):
        assert come_back(other, forged).status_code == 401
    assert "nonce" in come_back(other, {**answer_for(other), "code": stolen["code"]}).text
    assert (other.get(FINISH).status_code, handle_of(other)) == (401, None)

    planted = Visitor()
    planted.cookies.set("compass_session", person.cookies["compass_session"])
    person.get(CALLBACK, **mine)
    assert (planted.get(FINISH).status_code, person.get(FINISH).status_code) == (401, 302)
    asked = len(provider.token_requests)
    assert (come_back(person, mine).status_code, len(provider.token_requests)) == (401, asked)

    late = answer_for(person)
    time_machine.move_to(timezone.now() + timedelta(minutes=21))
    assert "has expired" in come_back(person, late).text
    ours = "\n".join(each.getMessage() for each in caplog.records if not each.name.startswith("httpx"))
    assert "nonce" in ours
    assert not any(each["code"] in ours for each in (mine, stolen))


def test_a_second_tab_signs_in_too_and_the_browser_keeps_its_notifications(provider, push_service):
    subject, person = provider.add("ada@kite.example"), Visitor()
    first, second = (provider.authorize(person.get(BEGIN).headers["Location"], subject) for _ in range(2))
    come_back(person, first)
    assert person.post("/do/browsers", push_service.subscribe("key").fields).is_success
    assert come_back(person, second).status_code == 302
    assert Destination.objects.get().session_key == person.cookies["compass_session"]


def test_the_code_is_redeemed_with_the_proof_of_its_challenge(provider):
    person = Visitor()
    address = person.get(BEGIN).headers["Location"]
    person.get(BEGIN)  # In another tab.
    come_back(person, provider.authorize(address, provider.add("ada@kite.example")))
    digest = hashlib.sha256(provider.token_requests[-1]["code_verifier"].encode()).digest()
    assert dict(parse_qsl(address))["code_challenge"] == base64.urlsafe_b64encode(digest).decode().rstrip("=")
    assert handle_of(person) == "ada"


def test_an_id_token_counts_only_if_it_is_signed_fresh_and_meant_for_compass(provider, settings):
    key, subject = rsa.generate_private_key(65537, 2048), provider.add("ada@kite.example")

    def status_with(changed, signer=key, algorithm="RS256"):
        def resigned(answer):
            claims = jwt.decode(answer["id_token"], options={"verify_signature": False}) | changed
            return answer | {"id_token": jwt.encode(claims, signer, algorithm, {"kid": "ours"})}

        provider.rewrites["/oauth2/token"] = resigned
        return sign_in(provider, subject)[1].status_code

    assert status_with({}) == 503
    published = jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "ours"}
    provider.rewrites["/jwks"] = lambda answer: {"keys": [published]}
    others = {"aud": "another"}, {"aud": "another", "azp": settings.OIDC_CLIENT_ID}
    for changed in ({"iss": "https://evil.example"}, *others, {"exp": 1}, {"nonce": None}, {"sub": ""}):
        assert status_with(changed) == 503, changed
    algorithms = {"id_token_signing_alg_values_supported": ["none", "RS256"]}
    provider.rewrites[CONFIGURATION] = lambda answer: answer | algorithms
    assert status_with({}, None, "none") == 503
    assert not Account.objects.exists()
    assert status_with({}) == 302


def test_a_provider_that_takes_the_secret_only_in_the_body_gets_it_there(provider, settings):
    configure(settings, provider.register(IN_PROCESS, token_endpoint_auth_method="client_secret_post"))
    methods = {"token_endpoint_auth_methods_supported": ["client_secret_post"]}
    provider.rewrites[CONFIGURATION] = lambda answer: answer | methods
    assert handle_of(sign_in(provider, provider.add("ada@kite.example"))[0]) == "ada"


def test_the_page_and_the_doctor_name_what_is_wrong_with_the_provider(provider, settings, caplog):
    def says(cause, page=None):
        page, (finding,) = page or Visitor().get(BEGIN), doctor.examine()
        assert (page.status_code, cause in page.text, "still works" in page.text) == (503, True, True)
        assert (finding.verdict, cause in finding.detail) == ("FAIL", True)

    assert [finding.verdict for finding in doctor.examine()] == ["ok"]
    settings.OIDC_CLIENT_SECRET = "an-expired-secret"
    says("client ID or secret", sign_in(provider, provider.add())[1])
    assert "an-expired-secret" not in caplog.text
    for rewrite, cause in [
        (lambda answer: answer | {"issuer": "https://other.example"}, "calls itself https://other.example"),
        (lambda answer: answer | {"authorization_endpoint": "javascript:0"}, "no secure authorization_endpoint"),
        (lambda answer: ["a list"], "as OpenID Connect says"),
    ]:
        provider.rewrites[CONFIGURATION] = rewrite
        says(cause)
    settings.OIDC_ISSUER = f"{provider.url}/realms/wrong"
    says("status 404")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        settings.OIDC_ISSUER = f"http://127.0.0.1:{silent.getsockname()[1]}"
        says("does not answer.")
    settings.OIDC_TENANT = "missing"
    says("no tenant")


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({}, None),
        ({"CLIENT_SECRET": ""}, "CLIENT_SECRET must be set along with"),
        ({"ISSUER": ""}, "CLIENT_ID does nothing without"),
        *(({"ISSUER": url}, "ISSUER should look like") for url in ("id.example", "http://id.example")),
        ({"ALLOWED_DOMAINS": "*.kite.example"}, "ALLOWED_DOMAINS should list whole domains"),
    ],
)
def test_the_settings_are_read_as_people_write_them(monkeypatch, given, problem):
    typed = {
        "ISSUER": f" https://ID.example/realms/Kite{CONFIGURATION}/",
        "CLIENT_ID": "compass",
        "CLIENT_SECRET": "secret\n",
        "TENANT": "Kite",
        "ALLOWED_DOMAINS": "@Kite.example; eng.kite.example,",
    }
    for name, value in (typed | given).items():
        monkeypatch.setenv(f"COMPASS_OIDC_{name}", value)
    if problem:
        with pytest.raises(LaunchError, match=problem):
            Environment.read()
    else:
        read = Environment.read()
        assert (read.oidc_issuer, read.oidc_tenant) == ("https://id.example/realms/Kite", "kite")
        assert read.oidc_allowed_domains == ["kite.example", "eng.kite.example"]
