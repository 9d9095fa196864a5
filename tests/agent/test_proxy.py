import os
import ssl
import subprocess
from base64 import b64encode
from unittest import mock

import pytest

from compass.agent import AgentError
from compass.agent.proxy import Proxy

LOGIN = f"Basic {b64encode(b'ada:p@ss').decode()}"


def through(relay):
    return relay.url.replace("://", "://ada:p%40ss@")


def test_everything_works_where_only_the_proxy_leads_to_the_server(machine, relay, enrolment_key):
    machine.env["HTTP_PROXY"] = through(relay)

    machine.connect("codex", "http://compass.invalid:8000", enrolment_key)

    assert "You are @api." in str(machine.hook("codex", "SessionStart"))
    assert "compass_update_board" in machine.run("tools").stdout
    assert machine.run("update").stdout == "Already up to date.\n"
    assert {request.path.split("/")[2] for request in relay.requests} == {"compass.invalid:8000"}
    assert {request.headers["Proxy-Authorization"] for request in relay.requests} == {LOGIN}


def test_https_is_tunnelled_so_that_the_proxy_sees_no_token(machine, relay, agent):
    pem = machine.root / "server.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=compass -addext subjectAltName=DNS:compass.invalid"
    subprocess.run([*request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    relay.tunnel = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    relay.tunnel.load_cert_chain(pem)

    machine.connect(
        "codex", "https://compass.invalid", agent.token, env={"https_proxy": through(relay), "SSL_CERT_FILE": str(pem)}
    )

    outside, inside = relay.requests
    assert (outside.method, outside.path, outside.headers["Proxy-Authorization"]) == (
        "CONNECT",
        "compass.invalid:443",
        LOGIN,
    )
    assert ("Authorization" in outside.headers, "Proxy-Authorization" in inside.headers) == (False, False)


def test_a_proxy_that_is_down_is_named_without_its_password(machine, relay, agent):
    relay.stop()

    done = machine.run(
        "connect", "codex", "--url", "http://compass.invalid", "--token", agent.token, env={"ALL_PROXY": through(relay)}
    )

    assert f"through the proxy 127.0.0.1:{relay.port} (ALL_PROXY)" in done.stderr
    assert "ada" not in done.stderr


@pytest.mark.parametrize(
    ("url", "variables", "address"),
    [
        ("http://compass.example.com", {}, "proxy:3128"),
        ("https://compass.example.com", {}, None),
        ("https://compass.example.com", {"HTTPS_PROXY": " other "}, "other:80"),
        ("http://compass.example.com", {"http_proxy": "lower:8080"}, "lower:8080"),
        ("http://compass.example.com", {"http_proxy": "$http_proxy"}, "proxy:3128"),
        ("https://compass.example.com", {"ALL_PROXY": "socks5://other:1080"}, None),
        ("http://compass.example.com", {"NO_PROXY": "a.org, .Example.com"}, None),
        ("http://compass.example.com", {"no_proxy": "*.example.com"}, None),
        ("http://compass.example.com", {"NO_PROXY": "ample.com,,example.com:8000"}, "proxy:3128"),
        ("http://compass.example.com:8000", {"NO_PROXY": "example.com:8000"}, None),
        ("http://compass.example.com", {"NO_PROXY": "*"}, None),
        ("http://10.1.2.3:8000", {"NO_PROXY": "::1,10.0.0.0/8"}, None),
        ("http://10.1.2.3:8000", {"NO_PROXY": "10.2.0.0/16"}, "proxy:3128"),
        ("http://127.0.0.1:8000", {}, None),
        ("http://localhost:8000", {}, None),
        ("http://[::1]:8000", {}, None),
    ],
)
def test_the_usual_variables_choose_the_proxy(url, variables, address):
    with mock.patch.dict(os.environ, {"HTTP_PROXY": "http://proxy:3128/", **variables}, clear=True):
        proxy = Proxy.for_url(url)

    assert (proxy and proxy.address) == address


def test_a_malformed_proxy_is_named_by_its_variable():
    with (
        mock.patch.dict(os.environ, {"HTTP_PROXY": "http://ada:secret"}, clear=True),
        pytest.raises(AgentError, match=r"^HTTP_PROXY should look like http://proxy\.example\.com:3128\.$"),
    ):
        Proxy.for_url("http://compass.example.com")
