"""An HTTP server on loopback that records requests and answers as a test tells it to."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: Any


class Response(NamedTuple):
    body: Any  # Text and bytes are sent as they are, and anything else as JSON.
    status: int = 200
    content_type: str = "application/json"


class Loopback:
    def __init__(self):
        self.requests = []
        self.closing = threading.Event()
        self.port = 0
        self.tunnel = None  # An `SSLContext`, with which it plays the far end of a proxy's tunnel as well.
        self.start()

    def answer(self, request: Request) -> Response:
        raise NotImplementedError

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        self.closing.clear()
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.owner = self
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, dict(self.headers), json.loads(content) if content else None)
        self.server.owner.requests.append(request)
        response = self.server.owner.answer(request)
        body = response.body if isinstance(response.body, str | bytes) else json.dumps(response.body)
        body = body.encode() if isinstance(body, str) else body
        with suppress(ConnectionError):
            self.send_response(response.status)
            self.send_header("Content-Type", response.content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_PUT = do_DELETE = do_POST

    def do_CONNECT(self):
        self.server.owner.requests.append(Request(self.command, self.path, dict(self.headers), None))
        self.send_response(200)
        self.end_headers()
        with self.server.owner.tunnel.wrap_socket(self.connection, server_side=True) as inside:
            _Handler(inside, self.client_address, self.server)

    def log_message(self, *_):
        pass
