from datetime import timedelta

from compass.accounts.services import set_password
from compass.core.tenancy import tenant_scope
from tests.support.clients import Api, Visitor
from tests.support.fixtures import sign_in_path

VISIT = {"Sec-Fetch-Mode": "navigate"}


def test_a_link_signs_in_once(application, user):
    link, person = sign_in_path(user), Visitor()
    assert person.get("/fleet").headers["Location"] == "/sign-in?next=/fleet"
    person.get("/sign-in", next="/channels/mira?topic=a+b")
    assert person.request("GET", link, headers=VISIT).headers["Location"] == "/channels/mira?topic=a+b"
    assert "@ada" in person.get("/fleet").text
    assert person.request("GET", sign_in_path(user), headers=VISIT).headers["Location"] == "/"
    person.get("/sign-in", next="//other.example")
    assert person.request("GET", sign_in_path(user), headers=VISIT).headers["Location"] == "/"
    assert "has been used" in Visitor().request("GET", link, headers=VISIT).text


def test_a_preview_does_not_spend_the_link(application, user):
    link, person = sign_in_path(user), Visitor()
    Visitor().request("GET", link, headers={**VISIT, "Sec-Purpose": "prefetch"})
    assert "Continue" in person.get(link).text
    person.post(link)
    assert person.get("/fleet").status_code == 200


def test_a_link_lasts_a_day(application, user, time_machine):
    time_machine.move_to("2030-01-01")
    link = sign_in_path(user)
    time_machine.shift(timedelta(hours=25))
    assert Visitor().request("GET", link, headers=VISIT).status_code == 401


def test_links_and_tokens_do_not_stand_in_for_each_other(application, user):
    assert Api(sign_in_path(user).rpartition("/")[2]).refused("GET", "me")["code"] == "unauthenticated"
    assert Visitor().request("GET", f"/sign-in/{user.token}", headers=VISIT).status_code == 401


def test_five_wrong_passwords_lock_a_name_for_a_while(application, tenant, user, time_machine):
    time_machine.move_to("2031-01-01")
    with tenant_scope(tenant.pk):
        set_password(user, "a long enough phrase")
    person = Visitor()
    person.get("/sign-in")

    def attempt(password, handle=f"{tenant.slug}/ada"):
        return person.post("/sign-in?next=//evil.example", {"handle": handle, "password": password})

    assert "is wrong" in attempt("a long enough phrase", handle="ada").text
    for _ in range(4):
        wrong = attempt("guess")
        assert (wrong.status_code, "is wrong" in wrong.text) == (401, True)
        assert f'value="{tenant.slug}/ada"' in wrong.text
    assert "Too many" in attempt("guess", handle=f"@{tenant.slug}/ADA").text
    locked = attempt("a long enough phrase")
    assert (locked.status_code, locked.headers["Retry-After"], "Too many" in locked.text) == (429, "900", True)
    time_machine.shift(timedelta(minutes=16))
    assert attempt("a long enough phrase").headers["Location"] == "/"


def test_a_weak_password_is_refused(visitor, user):
    assert "too common" in visitor(user).post("/do/password", {"password": "1234567890"}).text
