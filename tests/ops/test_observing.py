import logging
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from compass.ops.logs import Formatter
from tests.support.clients import Api, Http, eventually
from tests.support.fixtures import sign_in_path


def test_metrics_count_every_web_process_and_logs_name_the_request(installation, on_the_tests_servers, user, agent):
    server = installation(
        *("--only", "web", "--workers", "2"),
        **on_the_tests_servers,
        COMPASS_METRICS_TOKEN="scraper",
        COMPASS_LOG_REQUESTS="true",
        COMPASS_PUBLIC_URL="https://compass.example.com",
    ).start()
    for _ in range(30):
        Api(agent.token, server.url).get("me")
    assert Http(agent.token, server.url).request("GET", "/metrics").status_code == 401

    def samples():
        families = text_string_to_metric_families(Http("scraper", server.url).request("GET", "/metrics").text)
        return {(each.name, *sorted(each.labels.values())): each.value for one in families for each in one.samples}

    eventually(lambda: samples()["compass_requests_total", "200", "rest"] == 30)
    assert samples()["compass_up", "postgresql"] == samples()["compass_up", "redis"] == 1

    path = sign_in_path(user)
    reply = Http(url=server.url).request("GET", path, headers={"X-Forwarded-Proto": "https"})
    eventually(lambda: f"[{reply.headers['X-Request-Id']} GET /sign-in/***]: 200" in server.output)
    assert path.rpartition("_")[2] not in server.output
    assert reply.headers["Strict-Transport-Security"] == "max-age=31536000"
    assert "Secure" in reply.headers["Set-Cookie"]
    assert "COMPASS_SECRET_KEY" in server.output  # It made a key of its own for a database that others may share.
    assert server.run("check", "--deploy", "--fail-level", "WARNING").returncode == 0


def test_metrics_are_off_without_a_token(application):
    assert Http("").request("GET", "/metrics").status_code == 404


@pytest.mark.parametrize(("given", "kept"), [("proxy-0123.abc", True), ("two words here", False), ("x" * 65, False)])
def test_a_proxys_request_id_is_kept_if_it_is_plain(application, given, kept):
    returned = Http().request("GET", "/healthz", headers={"X-Request-Id": given}).headers["X-Request-Id"]
    assert returned == given if kept else re.fullmatch("[0-9a-f]{16}", returned)


@pytest.mark.parametrize(
    "text",
    [
        "Bearer cmp_1_hunter2",
        "/sign-in/hunter2",
        "redis://:hunter2@host/0",
        "postgresql://u:hunter2@h",
        "password=hunter2",
        "Bearer eyJhbGciOiJSUzI1NiJ9.hunter2",
        "ghs_hunter2",
        "lin_api_hunter2",
    ],
)
def test_a_credential_is_masked_in_a_message_and_in_a_traceback(text):
    record = logging.LogRecord("any", logging.ERROR, "", 0, "Saw %s", (text,), (ValueError, ValueError(text), None))
    line = Formatter().format(record)
    assert ("hunter2" in line, line.count("***")) == (False, 2)


def test_an_unexpected_error_on_a_page_is_logged_once_with_the_requests_id(visitor, user, database, caplog):
    caplog.handler.setFormatter(Formatter())
    person = visitor(user)
    database.execute("ALTER TABLE accounts_channel RENAME TO mislaid")
    try:
        reply = person.get("/channels")
    finally:
        database.execute("ALTER TABLE mislaid RENAME TO accounts_channel")
    assert (reply.status_code, len(caplog.records)) == (500, 1)
    assert f"[{reply.headers['X-Request-Id']} GET /channels]: Unexpected failure" in caplog.text
