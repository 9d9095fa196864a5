import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil

from asks.schemas import NewAsk
from asks.services import post_ask
from compass.accounts.models import Account
from compass.core.tenancy import tenant_scope
from tests.asks.samples import LOCKING, answer, ask
from tests.factories import AgentFactory
from tests.support.clients import eventually
from tests.support.threads import run_async

BUSY = "SELECT count(*) FROM pg_stat_activity WHERE usename <> 'postgres' AND state <> 'idle'"


def test_a_wait_can_be_repeated_and_reading_the_answer_delivers_it(api, tools, user, agent):
    asked, client = ask(api(agent)), tools(agent)
    assert "still open" in client.call("comms_wait_for_answer", ask_id=asked["id"], seconds=0.05)
    assert api(agent).get(f"asks/{asked['id']}", wait=0.05)["state"] == "open"
    assert api(agent).refused("GET", f"asks/{asked['id']}?wait=nan")["field"] == "wait"
    answer(api(user), asked, "x" * 5000)
    for _ in range(2):
        assert client.call("comms_wait_for_answer", ask_id=asked["id"], seconds=999).count("x" * 2000) == 2
    assert client.call("compass_set_status", activity="On") == "Status set."


def test_a_withdrawal_ends_a_wait_and_tells_sockets(api, tools, server, open_socket, user, agent):
    asked, socket = ask(api(agent)), open_socket(user)
    with ThreadPoolExecutor() as pool:
        wait = pool.submit(tools(agent, server.url).call, "comms_wait_for_answer", ask_id=asked["id"])
        api(user).post(f"asks/{asked['id']}/withdraw")
        assert "was withdrawn" in wait.result()
    socket.until("message_changed", id=asked["id"])
    socket.until("board_refreshed", agent="mira")


def test_200_agents_wait_without_a_thread_or_connection_and_each_gets_its_own_answer(api, server, database, user):
    agents = [AgentFactory(owner=user) for _ in range(200)]
    with tenant_scope(user.tenant_id):
        asks = [{"id": post_ask(agent, NewAsk(questions=[LOCKING])).pk} for agent in agents]

    async def wait(http, agent, asked):
        headers = {"Authorization": f"Bearer {agent.token}", "Accept": "application/json, text/event-stream"}
        call = {"name": "comms_wait_for_answer", "arguments": {"ask_id": asked["id"]}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        text = ""
        while "Only for" not in text:
            if asked["id"] % 2:
                reply = await http.post("/mcp", json=message, headers=headers)
            else:
                reply = await http.get(f"/api/v1/asks/{asked['id']}?wait=25", headers=headers)
            text = json.dumps(reply.raise_for_status().json())
        return text

    async def wait_together():
        limits = httpx2.Limits(max_connections=None)
        async with httpx2.AsyncClient(base_url=server.url, limits=limits, timeout=60, trust_env=False) as http:
            return await asyncio.gather(*(wait(http, *pair) for pair in zip(agents, asks, strict=True)))

    def threads():
        return sum(process.num_threads() for process in psutil.Process(server.process.pid).children(recursive=True))

    before = threads()
    with ThreadPoolExecutor() as pool:
        waits = pool.submit(run_async, wait_together(), 120)
        eventually(lambda: Account.objects.exclude(last_seen_at=None).count() == 200)
        eventually(lambda: database.execute(BUSY).fetchone() == (0,))
        eventually(lambda: threads() < before + 40)
        for agent, asked in zip(agents, asks, strict=True):
            answer(api(user), asked, f"Only for {agent}.")
        for agent, text in zip(agents, waits.result(), strict=True):
            assert (text.count("Only for"), f"Only for {agent}." in text) == (1, True)
