import json

import pytest

from tests.agent.loopback import Response

INITIALIZE = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


class Client:
    def __init__(self, process):
        self.process = process

    def send(self, method, params=None, **fields):
        self.process.stdin.write(
            json.dumps({"jsonrpc": "2.0", "method": method, "params": params or {}, **fields}) + "\n"
        )
        self.process.stdin.flush()

    def read(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, params=None):
        self.send(method, params, id="q")
        return self.read()

    def tool_names(self):
        return [tool["name"] for tool in self.ask("tools/list")["result"]["tools"]]


@pytest.fixture
def client(machine, relay, agent):
    machine.connect("codex", relay.url, agent.token)
    with machine.start("mcp") as process:
        yield Client(process)
        process.kill()


def test_requests_carry_the_token_and_the_agreed_version(client, relay, agent):
    client.ask("initialize", INITIALIZE)
    client.send("notifications/initialized")

    assert "compass_tree" in client.tool_names()
    headers = relay.sent("mcp")[-1].headers
    assert (headers["Authorization"], headers["MCP-Protocol-Version"]) == (f"Bearer {agent.token}", "2025-11-25")


def test_a_slow_call_holds_up_no_other(client, relay):
    relay.faults["mcp"] = lambda request: (relay.hang if request.body["id"] == 1 else relay.forward)(request)
    client.send("tools/call", {"name": "compass_tree"}, id=1)
    client.send("tools/call", {"name": "compass_tree"}, id=2)

    assert client.read()["id"] == 2


def test_a_call_made_during_a_restart_goes_through(client, relay):
    relay.stop()
    client.send("tools/call", {"name": "compass_tree"}, id=1)
    client.ask("ping")
    relay.start()

    assert not client.read()["result"].get("isError")


def test_tools_appear_when_a_server_that_was_down_at_the_start_returns(client, relay):
    relay.stop()
    assert client.ask("initialize", INITIALIZE)["result"]["capabilities"] == {"tools": {"listChanged": True}}
    assert client.ask("tools/list")["result"] == {"tools": []}

    relay.start()
    assert client.read()["method"] == "notifications/tools/list_changed"
    assert "compass_tree" in client.tool_names()


@pytest.mark.parametrize("answer", [{}, {"result": []}, {"result": {"tools": 1}}, {"error": "No."}, "<html>", "hang"])
def test_a_harness_starts_without_an_error_whatever_the_server_answers(client, relay, answer):
    relay.faults["mcp"] = relay.hang if answer == "hang" else Response(answer)

    client.send("initialize", INITIALIZE, id=1)
    client.send("tools/list", id=2)

    results = {reply["id"]: reply["result"] for reply in (client.read(), client.read())}
    assert (results[1]["protocolVersion"], results[2]) == ("2025-11-25", {"tools": []})


def test_a_refusal_reaches_the_model_as_a_tool_error(client, api, user):
    api(user).patch("agents/mira", {"retired": True})

    result = client.ask("tools/call", {"name": "compass_tree"})["result"]

    [block] = result["content"]
    assert (block["text"].startswith("unauthenticated: "), result["isError"]) == (True, True)


def test_a_bad_line_or_a_newer_protocol_does_not_end_the_bridge(client):
    client.process.stdin.write("\r\n{oops\n")
    client.process.stdin.flush()

    assert client.read()["error"]["code"] == -32700
    assert client.ask("server/discover")["error"]["code"] == -32601
    assert client.ask("ping")["result"] == {}


def test_an_unconnected_folder_lists_no_tool_and_sends_nothing(machine, relay, client):
    with machine.start("mcp", cwd=machine.repository("other")) as process:
        assert Client(process).ask("initialize", INITIALIZE)["result"]["protocolVersion"] == "2025-11-25"
        assert Client(process).ask("tools/list")["result"] == {"tools": []}

    assert relay.sent("mcp") == []


@pytest.mark.parametrize("damaged", ["", "{}", "null"])
def test_a_call_is_answered_with_the_cause_once_the_saved_state_is_damaged(client, machine, damaged):
    client.ask("ping")
    machine.save(".compass-agent/notes/call-c1", str(machine.project))
    machine.save(".compass-agent/state.json", damaged)

    result = client.ask("tools/call", {"name": "compass_tree", "_meta": {"claudecode/toolUseId": "c1"}})["result"]

    assert (result["isError"], "state.json is damaged" in result["content"][0]["text"]) == (True, True)
