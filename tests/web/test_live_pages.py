from playwright.sync_api import expect

from tests.factories import AgentFactory, write_board


def test_refs_are_links_but_code_and_lookalikes_are_not(open_page, user, agent):
    write_board(agent, tasks=[{"key": "a", "title": "A", "note": "UTF-8 broke acme/api#7, not `acme/api#8`."}])
    links = open_page(user, "/agents/mira").locator(".note a")
    expect(links).to_have_text(["acme/api#7"])
    expect(links).to_have_attribute("href", "https://github.com/acme/api/issues/7")


def test_filters_stay_in_the_address_and_survive_an_update(open_page, user, agent):
    noor = AgentFactory(owner=user, handle="noor")
    write_board(agent, tasks=[{"key": "a", "title": "Locking"}])
    page = open_page(user, "/fleet")
    search = page.get_by_label("Filter by task")
    search.press_sequentially("lock")
    expect(page.locator("tbody th")).to_have_text(["mira"])
    assert "query=lock" in page.url

    write_board(noor, tasks=[{"key": "a", "title": "Locks too"}])
    expect(page.locator("tbody th")).to_have_text(["mira", "noor"])
    expect(search).to_be_focused()
    expect(search).to_have_value("lock")
    page.get_by_role("link", name="Updated").click()
    expect(page.locator("tbody th")).to_have_text(["noor", "mira"])


def test_a_socket_dropped_in_silence_is_noticed_and_the_page_catches_up(open_page, user, agent):
    page = open_page(user, "/fleet")
    swallowing = [False]

    def proxy(socket):
        socket.connect_to_server().on_message(lambda text: swallowing[0] or socket.send(text))

    page.clock.install()
    page.route_web_socket("**/ws/events", proxy)
    page.goto("/agents/mira")
    page.wait_for_selector("body[data-live]")
    swallowing[0] = True
    page.clock.fast_forward(41_000)
    expect(page.locator("#offline")).to_be_visible()

    page.wait_for_timeout(1000)
    write_board(agent, tasks=[{"key": "a", "title": "Written meanwhile"}])
    swallowing[0] = False
    page.clock.fast_forward(11_000)
    expect(page.locator("#offline")).to_be_hidden()
    expect(page.locator("main")).to_contain_text("Written meanwhile")
