from datetime import timedelta

from tests.support.clients import Api, Visitor
from tests.support.fixtures import sign_in_path

VISIT = {"Sec-Fetch-Mode": "navigate"}


def test_a_link_signs_in_once(application, user):
    link, person = sign_in_path(user), Visitor()
    assert person.get("/fleet").headers["Location"] == "/sign-in?next=/fleet"
    person.request("GET", link, headers=VISIT)
    assert "@ada" in person.get("/fleet").text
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
