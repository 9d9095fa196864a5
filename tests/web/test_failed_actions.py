"""A failed action answers with its real status. The page shows why, and keeps what was typed."""

from uuid import uuid4

import pytest
from django.db import OperationalError
from playwright.sync_api import expect

from tests.asks.samples import ask
from tests.support.clients import Visitor
from tests.web.console import forget_refusal


def act(person, path, form=None, **headers):
    """Posts as htmx does."""
    headers = {"HX-Request": "true", "X-CSRFToken": person.cookies["compass_csrf"], **headers}
    return person.request("POST", f"/do/{path}", data=form, headers=headers)


def test_each_refusal_has_its_status_and_message(visitor, api, user, agent):
    person, closed = visitor(user), ask(api(agent))["id"]
    assert act(person, f"asks/{closed}/withdraw").headers["HX-Trigger"] == '{"done": {}}'
    for path, form, status, message in [
        ("password", {"password": "short"}, 400, "too short"),
        ("channels/mira/post", {"text": "a\0b"}, 400, "NUL"),
        ("destinations", {"url": "nonsense"}, 400, "not an Apprise address"),
        ("mirror-mode", {"repo": "acme/api", "mode": "off"}, 403, "Only a tenant admin"),
        ("agents/nobody", {"retired": "true"}, 404, "no agent"),
        ("tokens/0/revoke", None, 404, "no such token"),
        ("destinations/0", None, 404, "no such address"),
        (f"mirrors/{uuid4()}/retry", None, 404, "no mirror"),
        ("agents", {"handle": "mira"}, 409, "is taken"),
        (f"asks/{closed}/withdraw", None, 409, "already withdrawn"),
        ("channels/mira/post", {"text": "x" * 2**20}, 413, "at most 1 MiB"),
        ("channels/mira/members", {"members": "ada"}, 422, "home channel"),
    ]:
        response = act(person, path, form)
        assert (path, response.status_code) == (path, status)
        assert message in response.json()["detail"]
        assert "HX-Trigger" not in response.headers


def test_too_many_requests_are_429(visitor, user, settings, time_machine):
    time_machine.move_to("2030-01-01", tick=False)
    person = visitor(user)
    settings.RATE_LIMIT_PER_MINUTE = 1
    assert act(person, "tokens").status_code == 200
    for response in (act(person, "tokens"), person.get("/fleet")):
        assert (response.status_code, response.headers["Retry-After"]) == (429, "60")


def test_an_ended_session_is_401_and_a_wrong_csrf_token_403(visitor, user):
    stranger = Visitor()
    stranger.get("/sign-in")
    ended, forged = act(stranger, "tokens"), act(visitor(user), "tokens", **{"X-CSRFToken": "x" * 32})
    assert (ended.status_code, ended.json()["detail"]) == (401, "Your session has ended. Sign in again.")
    assert (forged.status_code, "Reload the page" in forged.json()["detail"]) == (403, True)


@pytest.mark.parametrize(("exception", "status"), [(OperationalError("secret"), 503), (KeyError("secret"), 500)])
def test_an_unexpected_failure_is_5xx_and_tells_nothing_of_itself(visitor, user, monkeypatch, exception, status):
    def fail(*arguments):
        raise exception

    person = visitor(user)
    monkeypatch.setattr("compass.accounts.tokens.issue", fail)
    response = act(person, "tokens")
    assert (response.status_code, "secret" in response.json()["detail"]) == (status, False)


def test_the_page_shows_the_message_as_text_and_keeps_what_was_typed(open_page, user, agent):
    page = open_page(user, "/channels", routed=True)
    name, members, output = page.get_by_label("Name"), page.get_by_label("Members"), page.locator("output")
    for typed_name, typed_members, status, message in [
        ("mira", "ada", 409, "is taken"),
        ("team", "<i>x</i>", 400, "members"),
        ("team", "nobody", 404, 'no user or agent "nobody"'),
    ]:
        name.fill(typed_name)
        members.fill(typed_members)
        page.get_by_role("button", name="Create").click()
        expect(output.locator(".problem")).to_contain_text(message)
        forget_refusal(page, status)
        expect(name).to_have_value(typed_name)
        expect(members).to_have_value(typed_members)
        expect(output.locator("i")).to_have_count(0)

    page.route("**/do/channels", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    page.get_by_role("button", name="Create").click()
    expect(output).to_have_text("This did not reach Compass. Nothing you typed is lost; try again.")
    forget_refusal(page, 502)
    expect(members).to_have_value("nobody")
