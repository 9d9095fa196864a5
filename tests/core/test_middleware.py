import pytest

from compass import asgi
from compass.core.handler import Handler
from tests.support.clients import Http


def stamp(get_response):
    def middleware(request):
        response = get_response(request)
        response["X-Seen"] = request.path
        return response

    return middleware


@pytest.fixture
def stamping(application, settings, monkeypatch):
    settings.MIDDLEWARE = [f"{__name__}.stamp", *settings.MIDDLEWARE]
    monkeypatch.setattr(asgi, "_http", Handler())


def test_a_middleware_in_the_setting_sees_every_kind_of_request(stamping, api, tools, agent):
    responses = [
        api(agent).send("PATCH", "boards/me", {"tasks": [{"key": "a", "title": "A"}]}),
        api(agent).send("POST", "notices/wait", {"seconds": 0}),
        api(agent).send("GET", "forge/issue?ref=acme/api%231"),
        tools(agent).rpc("tools/list"),
        Http().request("POST", "/mcp"),
        Http().request("POST", "/webhooks/github/nobody"),
        Http().request("GET", "/sign-in"),
    ]
    assert [each.status_code for each in responses] == [200, 200, 404, 200, 401, 401, 200]
    assert [each.headers["X-Seen"] for each in responses] == [each.request.url.path for each in responses]
