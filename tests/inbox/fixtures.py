import json
import threading
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from compass.environment import Host
from compass.inbox import tasks
from tests.fakes.push import PushService
from tests.support.tasks import run_held
from tests.support.threads import at_once


@contextmanager
def _serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def receiver(settings):
    """Keeps what Apprise posts to it, but fails at the paths in `broken`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["message"]
            if self.path not in server.broken:
                server.received.append((self.path, message))
            self.send_response(500 if self.path in server.broken else 200)
            self.end_headers()

    settings.NOTIFY_SCHEMES = ["json"]
    with _serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as server:
        server.received, server.broken, server.url = [], set(), f"json://127.0.0.1:{server.server_port}"
        yield server


@pytest.fixture
def push_service(settings):
    with _serving(PushService()) as service:
        settings.PUSH_HOSTS = [Host.parse(service.url)]
        yield service


@pytest.fixture
def after(tenant, time_machine):
    """Lets that many seconds pass, and then has two workers look for new inbox items at once."""
    time_machine.move_to("2030-01-01")

    def sweep(seconds):
        time_machine.shift(timedelta(seconds=seconds))
        assert at_once(*[lambda: tasks.queue_notifications(tenant.pk)] * 2) == [None, None]
        run_held()

    return sweep
