"""Work that began under the release, and has to go on after the upgrade."""

from tests.fakes.github.rest.comment_routes import comments
from tests.support.clients import Socket, Visitor, eventually
from tests.upgrade import compare
from tests.upgrade.fleet import PASSWORD, WEBHOOK_SECRET


def signing_in(fleet):
    browser = Visitor(url=fleet.url)
    browser.get("/sign-in")
    browser.post("/sign-in", {"handle": "ada", "password": PASSWORD})
    assert browser.get("/fleet").status_code == 200, "The password no longer signs in."
    browser = Visitor(url=fleet.url)
    browser.request("GET", fleet.unused_link, headers={"Sec-Fetch-Mode": "navigate"})
    assert "@bob" in browser.get("/fleet").text, "An unused link no longer signs in."


def repeats(fleet):
    """A repeat gives the first reply, and creates nothing."""
    for handle, path, body, headers, first in fleet.repeatable:
        expected = first | ({"repeat": True} if "repeat" in first else {})
        yield from compare.values(expected, fleet.api(handle).post(path, body, headers=headers), f"POST {path}")
    fleet.tools("kit").call("comms_post_message", call_id="once", channel="team", topic="Plan", text="Agreed")
    if [each["text"] for each in fleet.api("ada").get("channels/team/messages")["results"]].count("Agreed") != 1:
        yield "A repeated tool call posted its message again."


def queued_work(fleet):
    """No sweep sends a test notification, so only the release's own message can bring it."""
    eventually(lambda: any("test" in str(each).lower() for each in fleet.outside.notifications), 40)
    fleet.wait_for_mirrors()
    assert ["Left over?" in each.body for each in comments(fleet.outside.queued)] == [True]
    assert "Not yet heard" in fleet.tools("rex").call("compass_roster"), "An undelivered notice was lost."


def open_ask(fleet):
    """The answer goes into the comment that the release posted, and reaches the agent."""
    pull_request, ask = fleet.outside.failing, fleet.open_ask["id"]
    count = len(comments(pull_request))
    fleet.api("ada").post(f"asks/{ask}/answer", {"answers": [{"text": "Afterwards"}]})
    eventually(lambda: any("Afterwards" in each.body for each in comments(pull_request)), 40)
    assert len(comments(pull_request)) == count, "The answer was posted as a new comment."
    assert "Afterwards" in fleet.tools("mira").call("comms_wait_for_answer", ask_id=ask)


def webhooks(fleet):
    """The stored secrets still verify them, and the stored rows follow."""
    outside, ada = fleet.outside, fleet.api("ada")
    for service, fake in {"github": outside.github, "linear": outside.linear}.items():
        fake.outbox.connect(f"{fleet.url}/webhooks/{service}/{fleet.tenant}", WEBHOOK_SECRET)
    socket = Socket(fleet.url, additional_headers=ada.headers)
    with socket.connection:
        outside.failing.check("lint"), outside.ticket.move_to("Done")
        assert {status for fake in (outside.github, outside.linear) for _, status in fake.outbox.sent} == {200}
        socket.until("forge_changed", ref=outside.failing.ref)
    eventually(lambda: ada.get("pull-requests", ref=outside.failing.ref)["results"][0]["checks_state"] == "success")
    eventually(lambda: ada.get("issues", ref=outside.ticket.identifier)["results"][0]["issue_state"] == "done")


def connections(fleet):
    """Those that the release seeded work for an admin, who may go on using their hosts."""
    ada, trunk = fleet.api("ada"), fleet.outside.trunk
    for service, address in zip(("github", "linear", "trunk"), fleet.outside.addresses().values(), strict=True):
        assert ada.get(f"connections/{service}")["api_url"] == address
    assert [each["subscribed"] for each in ada.get("connections/linear/repos", query="ENG")["results"]] == [True]
    ada.delete("connections/trunk")
    ada.put("connections/trunk", {"token": trunk.token, "api_url": trunk.api_url})


def forge_variables(fleet):
    """Those that filling a fleet does not use: the other kind of credential for each forge, and the lists."""
    outside = fleet.outside
    outside.github.add_repo("acme/web"), outside.linear.add_team("OPS"), outside.trunk.add_queue("acme/api", "next")
    printed = fleet.command(
        "seed_forges",
        **outside.addresses(),
        COMPASS_GITHUB_TOKEN=outside.github.token,
        COMPASS_LINEAR_CLIENT_ID=outside.linear.client_id,
        COMPASS_LINEAR_CLIENT_SECRET=outside.linear.client_secret,
        COMPASS_TRUNK_TOKEN=outside.trunk.token,
        COMPASS_FORGE_REPOS="acme/web",
        COMPASS_FORGE_LINEAR_TEAMS="OPS",
        COMPASS_FORGE_MERGE_QUEUES="acme/api=trunk:next",
    )
    for expected in ("acme/web", "OPS", "trunk:next"):
        assert expected in printed, printed
