import pytest
from playwright.sync_api import expect

from compass.refs import Grammar
from compass.web import markdown
from tests.factories import AgentFactory, write_board
from tests.forge.factories import Check, grant, issue, pull_request

MARKUP = '"></p><img src=x onerror=ran=1><script>ran=1</script>[a](javascript:ran=1) ![i](http://127.0.0.1:9/i)'
GRAMMAR = Grammar(teams=frozenset({"ENG"}), linear_workspace="acme")


def test_every_field_that_an_agent_or_a_forge_writes_stays_text(open_page, api, tenant, user):
    grant(user), grant(user, "ENG")
    agent = AgentFactory(owner=user, handle="mira", display_name=MARKUP[:80])
    client = api(agent)
    task = {"key": MARKUP[:60], "title": MARKUP, "note": f"`{MARKUP}` {MARKUP}", "primary_ref": "ENG-12"}
    task["waiting"] = [{"on": "operator", "what": MARKUP}]
    task["subagents"] = [{"id": "s", "agent": MARKUP[:60], "description": MARKUP}]
    write_board(agent, tasks=[task], focus=task["key"], halt={"kind": "blocked", "reason": MARKUP})
    client.put("me/activity", {"activity": MARKUP})
    client.post("channels/mira/messages", {"topic": MARKUP, "text": MARKUP})
    question = {
        "id": MARKUP[:60],
        "header": MARKUP,
        "text": MARKUP,
        "options": [{"label": MARKUP, "description": MARKUP}],
    }
    answered, _ = (client.post("asks", {"questions": [question], "topic": topic}) for topic in (MARKUP, f"{MARKUP}2"))
    api(user).post(f"asks/{answered['id']}/answer", {"answers": [{"options": [0], "text": MARKUP}]})
    forged = {"title": MARKUP, "author": MARKUP, "url": "javascript:ran=1"}
    pull_request(tenant, owner=agent, checks=[Check(name=MARKUP, result="failure")], **forged)
    pull_request(tenant, "acme/api#8", owner=agent, **forged)
    pull_request(tenant, "acme/api#9", gate="merged", base_branch=MARKUP, **forged)
    issue(tenant, status=MARKUP, **forged)

    page = open_page(user, "/")
    histories = ("/history", "/history?ref=ENG-12")
    for path in (
        "/",
        "/fleet",
        "/agents/mira",
        "/bridge",
        "/bridge/issues",
        "/channels/mira",
        "/settings/agents",
        *histories,
    ):
        page.goto(path)
        expect(page.locator("main")).to_contain_text("<script>ran=1")
        page.keyboard.type("/script")
        expect(page.locator("#results")).to_contain_text("<script>ran=1")
        assert page.locator("body :is(img, script, [onerror], [href^=javascript])").count() == 0, path
        assert page.evaluate("window.ran") is None


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("See ENG-1 and *acme/api#7*", ["https://linear.app/acme/issue/ENG-1", "https://github.com/acme/api/issues/7"]),
        ("UTF-8, OPS-1, `ENG-1`\n\n    ENG-2", []),
        ("[ENG-1](https://example.com/a) <mailto:a@example.com>", ["https://example.com/a", "mailto:a@example.com"]),
        ("(https://example.com/ENG-1?a=1&b=2).", ["https://example.com/ENG-1?a=1&amp;b=2"]),
        ("[a](/admin/) [b](data:text/html,x) [c](JaVaScRiPt:x) [d](//example.com)", []),
    ],
)
def test_markdown_links_refs_and_the_web_only(text, links):
    html = markdown.render(text, GRAMMAR)
    assert [piece.partition('"')[0] for piece in html.split('href="')[1:]] == links
    assert html.count('rel="noreferrer noopener"') == len(links)
