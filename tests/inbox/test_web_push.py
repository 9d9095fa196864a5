import re

import pytest

from compass.core.errors import InvalidArgument
from compass.inbox import notifications, tasks, web_push
from compass.inbox.models import Destination
from tests.approvals.hooks import command
from tests.factories import UserFactory
from tests.inbox.test_notifications import block
from tests.report.entries import done
from tests.support.fixtures import sign_in_path
from tests.support.tasks import run, run_held
from tests.support.threads import at_once

RENEWAL = "/settings/notifications/renewal"
ANDROID = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Mobile Safari/537.36"


@pytest.fixture
def subscribe(push_service):
    """subscribe(person) does what push.js does, and returns the subscription at the push service."""

    def turn_on(person, subscription=None):
        key = re.search(r'data-server-key="(.+?)"', person.get("/settings/notifications").text)[1]
        subscription = subscription or push_service.subscribe(key)
        headers = {"X-CSRFToken": person.cookies["compass_csrf"], "User-Agent": ANDROID}
        assert person.request("POST", "/do/browsers", data=subscription.fields, headers=headers).status_code == 200
        return subscription

    return turn_on


def bodies(subscription):
    return [message["body"] for message in subscription.received]


def test_each_new_item_is_a_push_of_its_own_that_leads_to_it(after, api, visitor, user, subscribe):
    block(user, "old")
    person = visitor(user)
    phone = subscribe(person)
    block(user, "Which <b>@key</b>?")
    after(1), after(61)
    item = api(user).get("inbox")["results"][-1]
    title, url = f"{item['agent']} · halt", f"/#{item['id']}"
    assert phone.received == [{"title": title, "body": "Which <b>@key</b>?", "url": url, "urgency": "high"}]
    page = person.get("/settings/notifications").text
    assert "Chrome on Android" in page
    for secret in (phone.endpoint, phone.fields["auth"]):
        assert secret not in page + str(list(Destination.objects.values()))


def test_a_scheduled_report_is_pushed_with_its_titles_as_they_are(after, visitor, user, agent, subscribe):
    person = visitor(user)
    phone, destination_id = subscribe(person), Destination.objects.get().pk
    person.post(f"/do/report-copies/{destination_id}", {"every": "day"}).raise_for_status()
    done(agent, "2029-12-31T12:00Z", "Bump @types/node in <App>\n[web]")
    after(8 * 3600)
    tasks.send_report(user.tenant_id, destination_id)
    (push,) = phone.received
    assert push["body"] == "0 pull requests merged and 1 task finished.\n• Bump @types/node in <App> [web]"
    assert push["url"] == "/report?since=2029-12-31&until=2029-12-31&tz=UTC&scope=all"


def test_a_prompt_is_pushed_at_once_and_without_what_it_asks(after, visitor, user, subscribe, prompted):
    phone = subscribe(visitor(user))
    block(user, "first")
    after(1)
    block(user, "second")
    after(5)
    assert bodies(phone) == ["first"]
    prompted(command("deploy --key hunter2"))
    run_held()
    assert bodies(phone) == ["first", "Run a command", "second"]


def test_a_flood_is_three_pushes_and_the_longest_text_still_fits(after, visitor, user, subscribe):
    phone = subscribe(visitor(user))
    for _ in range(16):
        block(user, "🧭" * 200)
    after(1), after(61)
    assert [message["title"].endswith("halt") for message in phone.received] == [True, True, False]
    assert phone.received[-1]["title"] == "14 more in your inbox"
    browser = Destination.objects.select_related("user").get()
    assert at_once(lambda: notifications.send(browser, "🧭" * 5000, "\x01🧭" * 5000, url="/")) == [True]


@pytest.mark.parametrize("status", [307, 429, 503])
def test_a_failure_is_tried_again_and_a_redirect_is_not_followed(status, after, visitor, user, subscribe, push_service):
    person = visitor(user)
    phone = subscribe(person)
    elsewhere = push_service.subscribe(phone.server_key)
    phone.status, push_service.redirect_to = status, elsewhere.endpoint
    block(user, "stuck")
    after(1), after(30)
    assert (phone.requests, elsewhere.requests) == (1, 0)
    assert "not delivered" in person.get("/settings/notifications").text
    phone.status = 201
    after(31)
    assert bodies(phone) == ["stuck"]


@pytest.mark.parametrize("status", [404, 410])
def test_a_subscription_that_is_gone_is_removed(status, after, visitor, user, subscribe):
    subscribe(visitor(user)).status = status
    block(user, "stuck")
    after(1)
    assert not Destination.objects.exists()


def test_signing_out_stops_that_browser_alone(after, visitor, user, subscribe):
    leaving = visitor(user)
    laptop, phone = subscribe(leaving), subscribe(visitor(user))
    leaving.post("/sign-out")
    assert Destination.objects.count() == 1
    block(user, "stuck")
    after(1)
    assert (laptop.requests, bodies(phone)) == (0, ["stuck"])


def test_a_new_password_stops_the_other_browsers(after, visitor, user, subscribe):
    here = visitor(user)
    laptop, lost = subscribe(here), subscribe(visitor(user))
    here.post("/do/password", {"password": "a much better one"})
    block(user, "stuck")
    after(1)
    assert (bodies(laptop), lost.requests, Destination.objects.count()) == (["stuck"], 0, 1)


def test_a_deactivated_user_gets_nothing_even_once_they_are_back(after, visitor, user, tenant_admin, subscribe):
    phone, admin = subscribe(visitor(user)), visitor(tenant_admin)
    for form in ({"retired": "on"}, {}):
        assert admin.post(f"/admin/accounts/user/{user.pk}/change/", form).status_code == 302
    block(user, "stuck")
    after(1)
    assert (phone.requests, Destination.objects.count()) == (0, 0)


def test_a_browser_whose_session_runs_out_is_told_once_and_nothing_else(after, tenant, visitor, user, subscribe):
    phone = subscribe(visitor(user))
    after(91 * 24 * 3600)
    run(tasks.remove_signed_out_browsers, tenant.pk)
    block(user, "stuck")
    after(1)
    assert [message["title"] for message in phone.received] == ["Compass has signed you out"]


@pytest.mark.parametrize("cookies_cleared", [False, True])
def test_a_shared_browser_gets_only_what_is_for_its_latest_user(cookies_cleared, after, visitor, user, subscribe):
    person, other = visitor(user), UserFactory(tenant=user.tenant)
    shared = subscribe(person)
    if cookies_cleared:
        subscribe(visitor(other), shared)
    else:
        person.request("GET", sign_in_path(other), headers={"Sec-Fetch-Mode": "navigate"})
    block(user, "private"), block(other, "theirs")
    after(1)
    assert bodies(shared) == (["theirs"] if cookies_cleared else [])


def test_subscribing_again_replaces_the_subscription_and_keeps_the_preferences(after, visitor, user, subscribe):
    person = visitor(user)
    old = subscribe(person)
    person.post(f"/do/destinations/{Destination.objects.get().pk}/preferences", {"kinds": "halt"})
    new = subscribe(person)
    block(user, "stuck")
    after(1)
    assert (old.requests, bodies(new), Destination.objects.get().kinds) == (0, ["stuck"], ["halt"])


def test_a_browser_may_renew_its_subscription_until_it_is_removed(visitor, user, subscribe):
    person, other = visitor(user), visitor(user)
    subscribe(person)
    assert person.get(RENEWAL).json()["server_key"] == web_push.public_key()
    assert other.get(RENEWAL).status_code == 404
    Destination.objects.all().delete()
    assert person.get(RENEWAL).status_code == 404


def test_a_host_that_the_operator_has_not_allowed_gets_nothing(after, visitor, user, subscribe, settings):
    person = visitor(user)
    phone = subscribe(person)
    broken = person.post("/do/browsers", {**phone.fields, "p256dh": "B" * 87})
    assert "not a P-256 public key" in broken.text
    settings.PUSH_HOSTS = []
    assert "COMPASS_PUSH_HOSTS=127.0.0.1:" in person.post("/do/browsers", phone.fields).text
    block(user, "stuck")
    after(1)
    assert phone.requests == 0


def test_an_endpoint_must_be_at_a_browsers_own_service():
    """They are only parsed."""
    for host in ("fcm.googleapis.com", "updates.push.services.mozilla.com", "web.push.apple.com"):
        web_push.check_endpoint(f"https://{host}/send/a:b?token=c%2b")
    for start in (
        "https://localhost:99999",
        "http://fcm.googleapis.com",
        "https://fcm.googleapis.com:8443",
        "https://fcm.googleapis.com.localhost",
        "https://fcm.googleapis.com@localhost",
        "https://localhost\\.push.apple.com",
        "https://localhost/.push.apple.com",
        "https://localhost#.push.apple.com",
    ):
        with pytest.raises(InvalidArgument):
            web_push.check_endpoint(f"{start}/send/a")


def test_the_server_key_follows_from_the_secret_key_alone(settings):
    """Were it to change, every browser's subscription would stop working."""
    settings.SECRET_KEY = "one"
    assert web_push.public_key().startswith("BIx4z2AIlsbV9LsCaQKE")
    settings.SECRET_KEY = "another"
    assert not web_push.public_key().startswith("BIx4z2AIlsbV9LsCaQKE")
