import json

import pytest

from tests.agent.loopback import Response
from tests.agent.stand_in import TOKEN, error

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


@pytest.fixture
def client(machine, stand_in):
    def mcp(request):
        if request.body["params"].get("name") == "slow":
            stand_in.closing.wait()
        result = {"protocolVersion": "2025-11-25", "tools": [{"name": "compass_tree"}], "content": []}
        return Response({"jsonrpc": "2.0", "id": request.body["id"], "result": result})

    stand_in.routes["mcp"] = mcp
    machine.connect("codex", stand_in.url, TOKEN)
    with machine.start("mcp") as process:
        yield Client(process)
        process.kill()


def test_requests_carry_the_token_and_the_agreed_version(client, stand_in):
    client.ask("initialize", INITIALIZE)
    client.send("notifications/initialized")

    assert client.ask("tools/list")["result"]["tools"] == [{"name": "compass_tree"}]
    headers = stand_in.sent("mcp")[-1].headers
    assert (headers["Authorization"], headers["MCP-Protocol-Version"]) == (f"Bearer {TOKEN}", "2025-11-25")


def test_a_slow_call_holds_up_no_other(client):
    client.send("tools/call", {"name": "slow"}, id=1)
    client.send("tools/call", {"name": "quick"}, id=2)

    assert client.read()["id"] == 2


def test_a_call_made_during_a_restart_goes_through(client, stand_in):
    stand_in.stop()
    client.send("tools/call", {"name": "quick"}, id=1)
    client.ask("ping")
    stand_in.start()

    assert "isError" not in client.read()["result"]


def test_tools_appear_when_a_server_that_was_down_at_the_start_returns(client, stand_in):
    stand_in.stop()
    assert client.ask("initialize", INITIALIZE)["result"]["capabilities"] == {"tools": {"listChanged": True}}
    assert client.ask("tools/list")["result"] == {"tools": []}

    stand_in.start()
    assert client.read()["method"] == "notifications/tools/list_changed"
    assert client.ask("tools/list")["result"]["tools"] == [{"name": "compass_tree"}]


@pytest.mark.parametrize("answer", [{}, {"result": []}, {"result": {"tools": 1}}, {"error": "No."}, "<html>", "hang"])
def test_a_harness_starts_without_an_error_whatever_the_server_answers(client, stand_in, answer):
    stand_in.routes["mcp"] = stand_in.hang if answer == "hang" else Response(answer)

    client.send("initialize", INITIALIZE, id=1)
    client.send("tools/list", id=2)

    results = {reply["id"]: reply["result"] for reply in (client.read(), client.read())}
    assert (results[1]["protocolVersion"], results[2]) == ("2025-11-25", {"tools": []})


def test_a_refusal_reaches_the_model_as_a_tool_error(client, stand_in):
    stand_in.routes["mcp"] = error(401, "unauthenticated", "That token is revoked.")

    result = client.ask("tools/call", {"name": "compass_tree"})["result"]

    assert result == {"content": [{"type": "text", "text": "unauthenticated: That token is revoked."}], "isError": True}


def test_a_bad_line_or_a_newer_protocol_does_not_end_the_bridge(client):
    client.process.stdin.write("\r\n{oops\n")
    client.process.stdin.flush()

    assert client.read()["error"]["code"] == -32700
    assert client.ask("server/discover")["error"]["code"] == -32601
    assert client.ask("ping")["result"] == {}


def test_an_unconnected_folder_lists_no_tool_and_sends_nothing(machine, stand_in, client):
    with machine.start("mcp", cwd=machine.repository("other")) as process:
        assert Client(process).ask("initialize", INITIALIZE)["result"]["protocolVersion"] == "2025-11-25"
        assert Client(process).ask("tools/list")["result"] == {"tools": []}

    assert stand_in.sent("mcp") == []
