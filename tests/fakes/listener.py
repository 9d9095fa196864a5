"""The HTTP/1.1 socket server under every fake."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from urllib.parse import parse_qsl

from tests.fakes.wire import Reply, Request


class Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, respond: Callable[[Request], Reply | None]):
        super().__init__(("127.0.0.1", 0), Connection)
        self.respond = respond
        self.closing = threading.Event()
        self._sockets: set[socket.socket] = set()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        # `serve_forever` is quick to stop only if it polls, which keeps taking the interpreter from the test.
        while not self.closing.is_set():
            self.handle_request()

    def server_bind(self) -> None:
        # HTTPServer would also look up its own host name, which can take seconds without DNS.
        TCPServer.server_bind(self)

    def process_request(self, request, client_address) -> None:
        self._sockets.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request) -> None:
        self._sockets.discard(request)
        super().shutdown_request(request)

    def close(self) -> None:
        if self.closing.is_set():
            return
        self.closing.set()
        socket.create_connection(self.server_address).close()  # Wakes the loop.
        self._thread.join()
        self.server_close()
        for kept_alive in list(self._sockets):
            with suppress(OSError):
                kept_alive.shutdown(socket.SHUT_RDWR)


class Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Listener

    def handle(self) -> None:
        # A client that gives up on a slow reply is expected.
        with suppress(ConnectionError):
            super().handle()

    def exchange(self) -> None:
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.respond(Request(self.command, path, dict(parse_qsl(query)), self.headers, body))
        if reply is None:
            self.close_connection = True
        else:
            self._send(reply)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = exchange

    def _send(self, reply: Reply) -> None:
        self.send_response(reply.status)
        for name, value in ({"Content-Length": str(len(reply.body))} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if not reply.seconds_per_byte:
            self.wfile.write(reply.body)
            self.wfile.writelines(reply.stream)
            return
        for byte in reply.body:
            if self.server.closing.wait(reply.seconds_per_byte):
                return
            self.wfile.write(bytes([byte]))

    def log_message(self, format: str, *args: object) -> None:
        pass
