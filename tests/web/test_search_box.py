"""The search box, with answers that come late or never."""

import re

from playwright.sync_api import expect

from tests.factories import write_board
from tests.support.clients import eventually

SEARCH = re.compile(r"/search\?")


def hold_the_first_search(page):
    held = []
    page.route(SEARCH, lambda route: held.append(route), times=1)
    page.keyboard.press("/")
    eventually(lambda: page.wait_for_timeout(10) or held)


def test_it_opens_the_board_at_the_task(open_page, user, agent):
    write_board(agent, tasks=[{"key": "a b/é", "title": "Locking", "primary_ref": "ENG-12"}])
    page = open_page(user, "/fleet")
    page.keyboard.type("/eng-12\n")
    expect(page.locator(".entry:target")).to_contain_text("Locking")
    page.keyboard.press("Control+k")
    page.keyboard.type("sett\n")
    expect(page).to_have_url(re.compile("/settings$"))


def test_typing_overtakes_a_slow_answer_without_an_error(open_page, user):
    page = open_page(user, "/fleet", routed=True)
    hold_the_first_search(page)
    page.keyboard.type("sett\n")
    expect(page).to_have_url(re.compile("/settings$"))
    assert page.console_errors == []


def test_closing_the_box_takes_back_an_enter_that_waits(open_page, user):
    page, held = open_page(user, "/fleet", routed=True), []
    page.route(SEARCH, lambda route: held.append(route))
    page.keyboard.type("/sett\n")
    page.mouse.click(700, 700)
    expect(page.locator("#search")).to_be_hidden()
    page.unroute(SEARCH)
    for route in held:
        route.continue_()
    expect(page.locator("#results a")).to_have_text(["Settings"])
    page.wait_for_timeout(300)
    assert page.url.endswith("/fleet")


def test_a_search_that_fails_says_so_and_enter_tries_again(open_page, user):
    page = open_page(user, "/fleet", routed=True)
    page.route(SEARCH, lambda route: route.fulfill(status=503, body="<h1>Down</h1>"))
    page.keyboard.type("/sett")
    expect(page.locator("#results")).to_contain_text("Compass did not answer")
    page.unroute(SEARCH)
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("/settings$"))
    page.console_errors[:] = [error for error in page.console_errors if "status of 503" not in error]


def test_once_signed_out_it_leads_to_the_sign_in_page(open_page, user):
    page = open_page(user, "/fleet", routed=True)
    hold_the_first_search(page)
    page.context.clear_cookies()
    page.keyboard.type("sett")
    expect(page).to_have_url(re.compile("/sign-in"))
