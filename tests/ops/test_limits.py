"""What is too large, too deep or too frequent is refused by REST, MCP and webhooks, and crowds nobody out."""

import asyncio
import hmac
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from django.db import connection
from websockets.exceptions import ConnectionClosed

from compass.accounts import status
from compass.core.tenancy import tenant_scope
from compass.ops import admission
from tests.forge.steps import WEBHOOK_SECRET
from tests.support.clients import Http, eventually
from tests.support.threads import run_async

PATHS = ["/api/v1/asks", "/mcp", "/webhooks/github/{tenant}"]


@pytest.mark.parametrize("path", PATHS)
def test_an_oversized_body_is_refused_before_it_is_sent(server, tenant, agent, path):
    head = f"POST {path.format(tenant=tenant)} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2**30}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as line:
        line.sendall(head.encode())
        assert line.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize("path", PATHS)
def test_an_endless_body_is_read_no_further_than_the_limit(application, tenant, agent, path):
    sent = []

    async def megabytes():
        while len(sent) < 100:
            yield sent.append(1) or b" " * 2**20

    reply = Http(agent.token).request("POST", path.format(tenant=tenant), content=megabytes())
    assert (reply.json()["code"], len(sent)) == ("too_large", 26 if "webhooks" in path else 2)


@pytest.mark.parametrize("path", PATHS)
def test_deep_nesting_is_refused(application, tenant, agent, repo, path):
    body = b"[" * 200_000 + b"]" * 200_000
    signature = "sha256=" + hmac.new(WEBHOOK_SECRET.encode(), body, "sha256").hexdigest()
    headers = {"X-Hub-Signature-256": signature, "X-GitHub-Event": "pull_request"}
    reply = Http(agent.token).request("POST", path.format(tenant=tenant), content=body, headers=headers)
    assert reply.json()["code"] == "invalid_argument"


@pytest.mark.parametrize("path", PATHS)
def test_too_many_calls_are_refused_and_others_are_still_served(api, tenant, user, agent, settings, time_machine, path):
    settings.RATE_LIMIT_PER_MINUTE = 3
    time_machine.move_to(datetime(2040, 1, 1, 0, PATHS.index(path), 20, tzinfo=UTC), tick=False)
    replies = [Http(agent.token).request("POST", path.format(tenant=tenant), content="{}") for _ in range(4)]
    assert [reply.status_code == 429 for reply in replies] == [False, False, False, True]
    assert replies[-1].headers["Retry-After"] == "40"
    assert api(user).get("me")["handle"] == "ada"


@pytest.mark.parametrize(("said", "code"), [(["x" * 2000], "1009"), ([json.dumps([])] * 250, "4429")])
def test_a_socket_that_says_too_much_is_closed(open_socket, user, said, code):
    line = open_socket(user)

    def talk():
        for text in said:
            line.connection.send(text)
        line.until("never")

    with pytest.raises(ConnectionClosed, match=code):
        talk()


def test_a_noisy_token_waits_its_turn_and_a_quiet_one_does_not(monkeypatch):
    monkeypatch.setattr(admission, "TURN_SECONDS", 60)
    begun, refused = [], []

    async def play():
        finish = asyncio.Event()

        async def serve(scope, receive, send):
            begun.append(dict(scope["headers"])[b"authorization"])
            await finish.wait()

        async def send(message):
            refused.append(message.get("status"))

        gate = admission.Admission(serve)
        tokens = [b"noisy"] * (admission.MOST_OPEN + 1) + [b"quiet"]
        calls = asyncio.gather(
            *(gate({"path": "/mcp", "headers": [(b"authorization", t)]}, None, send) for t in tokens)
        )
        await asyncio.sleep(0)
        first = list(begun)
        finish.set()
        await calls
        return first

    assert run_async(play()) == [b"noisy"] * admission.AT_ONCE + [b"quiet"]
    assert (len(begun), refused) == (admission.MOST_OPEN + 1, [429, None])


def test_writers_that_queue_leave_threads_for_readers(api, tools, tenant, user, agent):
    def waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]

    patch, reader, rest, mcp = {"tasks": [{"key": "t", "title": "T"}]}, api(user), api(agent), tools(agent)
    with ThreadPoolExecutor(17) as pool:
        with tenant_scope(tenant.pk):
            status.lock(agent)
            writes = [pool.submit(rest.patch, "boards/me", patch) for _ in range(8)]
            writes += [pool.submit(mcp.call, "compass_update_board", **patch) for _ in range(8)]
            eventually(lambda: waiting() >= 3)
            assert pool.submit(reader.get, f"boards/{agent.handle}").result(20)["tasks"] == []
            assert not any(write.done() for write in writes)
        assert all(write.result() for write in writes)
