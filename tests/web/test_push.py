import json
import shutil
import time

import pytest
from playwright.sync_api import expect

from compass.core.encryption import decrypt
from compass.inbox import tasks
from compass.inbox.models import Destination
from tests.factories import UserFactory
from tests.inbox.test_items import waits
from tests.support.clients import eventually
from tests.support.fixtures import sign_in_path
from tests.web.accessibility import violations

# Chromium would subscribe at Google's service, so this takes the subscription from the one on loopback.
SUBSCRIBE_ON_LOOPBACK = """
const held = (fields) => fields && {
  endpoint: fields.endpoint,
  toJSON: () => ({endpoint: fields.endpoint, keys: {p256dh: fields.p256dh, auth: fields.auth}}),
  unsubscribe: async () => localStorage.removeItem("subscription"),
};
if (window.PushManager) {
  PushManager.prototype.getSubscription = async () => held(JSON.parse(localStorage.getItem("subscription")));
  PushManager.prototype.subscribe = async function ({applicationServerKey}) {
    localStorage.setItem("subscription", JSON.stringify(await subscribeOnLoopback(applicationServerKey)));
    return this.getSubscription();
  };
}
"""
SHOWN = "async () => (await registration.getNotifications()).map(({title, body}) => [title, body])"
CLICK = """async () => {
  const [notification] = await registration.getNotifications();
  dispatchEvent(new NotificationEvent("notificationclick", {notification}));
}"""
REPLACE_SUBSCRIPTION = """({endpoint, ...keys}) => {
  PushManager.prototype.subscribe = async () => ({toJSON: () => ({endpoint, keys})});
  dispatchEvent(new ExtendableEvent("pushsubscriptionchange"));
}"""


@pytest.fixture
def profile(browser, server, push_service, tmp_path):
    """A whole Chromium with a profile, since the headless shell and a private window have no notifications.

    It can resolve no name, so it reaches no push service of its own.
    """
    if (program := shutil.which("chromium")) is None:
        pytest.skip("Only Chromium's headless shell is installed")
    offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    options = {"executable_path": program, "args": offline, "base_url": server.url, "permissions": ["notifications"]}
    with browser.browser_type.launch_persistent_context(tmp_path, **options) as context:
        context.expose_function("subscribeOnLoopback", lambda key: push_service.subscribe(key).fields)
        context.add_init_script(SUBSCRIBE_ON_LOOPBACK)
        yield context


def test_the_site_installs_and_a_push_leads_to_its_item_until_the_browser_changes_hands(
    user, agent, profile, server, push_service
):
    [page] = profile.pages
    devtools, registrations = profile.new_cdp_session(page), []
    devtools.on("ServiceWorker.workerRegistrationUpdated", lambda event: registrations.extend(event["registrations"]))
    devtools.send("ServiceWorker.enable")

    def turn_on():
        page.goto("/settings/notifications")
        page.get_by_role("button", name="Turn on notifications").click()
        expect(page.get_by_text("Notifications are on here")).to_be_visible()
        return list(push_service.subscriptions.values())[-1]

    def deliver(message):
        target = {"origin": server.url, "registrationId": registrations[-1]["registrationId"]}
        devtools.send("ServiceWorker.deliverPushMessage", {**target, "data": json.dumps(message)})
        return eventually(lambda: page.wait_for_timeout(200) or profile.service_workers[-1].evaluate(SHOWN))

    page.goto(sign_in_path(user))
    assert devtools.send("Page.getInstallabilityErrors") == {"installabilityErrors": []}
    subscription = turn_on()
    page.get_by_text("Every kind · no quiet hours").click()
    page.get_by_label("stale").uncheck()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("kinds · no quiet hours")).to_be_visible()
    assert violations(page) == []

    waits(agent, {"what": "a key"})
    tasks.queue_notifications.delay(user.tenant_id)
    [message] = eventually(lambda: subscription.received)
    assert deliver(message) == [["mira · waiting", "a key"]]
    worker = profile.service_workers[-1]
    worker.evaluate(CLICK)
    expect(page.locator("[data-item]:focus")).to_contain_text("a key")
    assert (profile.pages, worker.evaluate(SHOWN), worker.evaluate("caches.keys()")) == ([page], [], [])

    replacement = push_service.subscribe(subscription.server_key)
    worker.evaluate(REPLACE_SUBSCRIPTION, replacement.fields)
    eventually(lambda: page.wait_for_timeout(200) or replacement.endpoint in decrypt(Destination.objects.get().url))
    assert Destination.objects.get().muted_kinds == ["stale"]

    deliver(message)
    page.goto("about:blank")  # An open page reloads when its session ends, which would cut the next step short.
    page.goto(sign_in_path(UserFactory(tenant=user.tenant)))
    eventually(lambda: page.evaluate("!localStorage.subscription"))
    assert worker.evaluate(SHOWN) == []

    turn_on(), deliver(message)
    page.clock.pause_at(time.time() + 60)  # Or signing out would stop waiting for a slow browser after a second.
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert (page.evaluate("localStorage.subscription"), worker.evaluate(SHOWN)) == (None, [])
    assert not Destination.objects.exclude(user=user).exists()


def test_a_link_opens_its_item_after_signing_in_and_when_it_is_folded_or_says_that_it_is_gone(
    open_page, api, user, agent
):
    waits(agent, *({"what": what} for what in "ABCDE"))
    *_, fourth, fifth = api(user).get("inbox", order="priority")["results"]
    page = open_page(user, "/")
    page.goto(f"/#{fourth['id']}")
    expect(page.locator(f"#{fourth['id']}")).to_be_focused()
    page.goto("/#ask-0")
    expect(page.get_by_text("no longer waits on you.")).to_be_visible()

    page.goto("about:blank")
    page.context.clear_cookies()
    page.goto(f"/#{fifth['id']}")
    page.wait_for_url(f"**%23{fifth['id']}")
    page.goto(sign_in_path(user))
    expect(page.locator(f"#{fifth['id']}")).to_be_focused()


def test_the_page_says_why_push_cannot_work(open_page, user):
    page = open_page(user, "/settings/notifications")
    iphone = "delete window.PushManager; navigator.standalone = false; define(navigator, 'maxTouchPoints', 5)"
    for browser_is, reason in [
        ("define(Notification, 'permission', 'denied')", "are blocked"),
        (iphone, "Add to Home Screen"),
        ("define(window, 'isSecureContext', false)", "only over HTTPS"),
    ]:
        define = "const define = (on, name, value) => Object.defineProperty(on, name, {value})"
        page.evaluate(f"() => {{ {define}; {browser_is}; dispatchEvent(new Event('focus')) }}")
        expect(page.locator("#push [data-when]:visible")).to_contain_text(reason)
