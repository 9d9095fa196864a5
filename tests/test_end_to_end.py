import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect


def test_an_open_page_shows_what_the_official_mcp_client_writes(server, open_page, tools, user, agent):
    fleet, board = open_page(user, "/fleet"), open_page(user, "/agents/mira")
    board.evaluate("window.sameDocument = true")

    result = tools(agent, server.url).call_with_official_client(
        "compass_update_board",
        tasks=[{"key": "store", "title": "Board store", "primary_ref": "ENG-12", "note": "Locking next."}],
        focus="store",
    )

    assert [block.text for block in result.content] == ['Board saved: added "store"; focus "store".']
    assert result.structured_content is None
    expect(fleet.locator("#row-mira")).to_contain_text("ENG-12 Board store")
    expect(fleet.locator("#row-mira")).to_contain_text("working")
    expect(board.locator("#task-store")).to_contain_text("Locking next.")
    assert board.evaluate("window.sameDocument")


def test_the_example_in_the_readme_writes_a_board(server, api, agent):
    example = Path(__file__).parents[1] / "examples/first_board.py"

    run = subprocess.run([sys.executable, example, agent.token, server.url], capture_output=True, text=True)

    assert run.stdout == 'Board saved: added "hello"; focus "hello".\n', run.stderr
    assert api(agent).get("boards/me")["tasks"][0]["title"] == "Try Compass"
