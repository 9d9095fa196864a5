"""Sits in front of a real Compass, where a test must see exactly what the command sends, or needs a fault."""

import http.client
import json
from urllib.parse import urlsplit

from tests.agent.loopback import Loopback, Response

NONSENSE = Response("<html>Sign in</html>", 200, "text/html")


class Relay(Loopback):
    """Passes each request on, unless `faults` has a response, or a function that gives one, for its route."""

    def __init__(self, server_url):
        self.server_address = urlsplit(server_url).netloc
        self.faults = {}
        super().__init__()

    def answer(self, request):
        route = _route(request)
        fault = self.faults.get(route) or self.faults.get(route.split("/")[0]) or self.forward
        return fault(request) if callable(fault) else fault

    def forward(self, request):
        connection = http.client.HTTPConnection(self.server_address)
        headers = {name: value for name, value in request.headers.items() if name not in ("Host", "Content-Length")}
        path = urlsplit(request.path)._replace(scheme="", netloc="").geturl()  # A proxy is sent the whole URL.
        try:
            connection.request(
                request.method, path, None if request.body is None else json.dumps(request.body), headers
            )
            response = connection.getresponse()
            return Response(response.read(), response.status, response.getheader("Content-Type", ""))
        finally:
            connection.close()

    def hang(self, request):
        self.closing.wait()
        return NONSENSE

    def sent(self, route):
        return [request for request in self.requests if _route(request).startswith(route)]


def _route(request):
    return urlsplit(request.path).path.removeprefix("/api/v1").lstrip("/")
