"""Every page of the sample fleet, which shows every state."""

import json

from playwright.sync_api import expect

from compass.inbox.schemas import Kind
from compass.web.views.settings import SECTIONS
from forge.gates import Gate
from tests.web.accessibility import violations
from tests.web.keyboard import confirm

PAGES = [
    *("/", "/fleet", "/agents/invoices", "/agents/proration", "/bridge", "/bridge/issues", "/connect", "/sign-in"),
    "/pull-requests/acme/api/404",
    "/history?ref=ENG-111",
    "/report",
    *(
        "/channels",
        "/channels/payments/topics",
        "/channels/invoices+tax",
        "/channels/payments?topic=invoice+runs",
        *(f"/settings/{section}" for section in SECTIONS),
    ),
]


def test_the_demo_shows_every_state_and_each_page_is_accessible(installation, browser):
    server = installation("--demo", COMPASS_DATABASE_URL="postgresql:///real?host=/nowhere").start()
    problems = []
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.goto(server.first_link)
        expect(page.locator("#sidebar")).to_contain_text("Sample data")
        assert {item["kind"] for item in page.request.get("/api/v1/inbox").json()["results"]} == set(Kind)
        assert {row["gate"] for row in page.request.get("/api/v1/pull-requests").json()["results"]} == set(Gate)
        (added,) = page.request.get("/api/v1/history?ref=ENG-140&kind=task_added").json()["results"]
        before = page.request.get("/api/v1/usage", params={"group_by": "ref", "until": added["at"]}).json()["results"]
        assert before
        assert "ENG-140" not in [row["key"] for row in before]

        for path in PAGES:
            page.goto(path)
            for scheme, width in [("light", 1440), ("dark", 390)]:
                page.emulate_media(color_scheme=scheme)
                page.set_viewport_size({"width": width, "height": 900})
                for violation in violations(page):
                    if violation["impact"] in ("serious", "critical"):
                        problems.append((path, scheme, violation["id"], violation["html"]))
                if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                    problems.append((path, width, "scrolls sideways"))
        page.goto("/pull-requests/acme/api/403#merge")
        expect(page.locator(".diff").first).to_contain_text("skip_locked")
        expect(page.get_by_role("button", name="Merge", exact=True)).to_be_focused()
        page.keyboard.press("Enter"), confirm(page)
        page.wait_for_url(lambda url: "/403" not in url)
        assert page.request.get("/api/v1/pull-requests?ref=acme/api%23403").json()["results"][0]["gate"] == "merged"
    assert problems == [], json.dumps(problems, indent=1)
    assert "Traceback" not in server.output
    assert "Warning" not in server.output
