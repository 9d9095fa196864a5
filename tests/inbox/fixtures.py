from contextlib import closing
from datetime import timedelta

import pytest

from compass.environment import Host
from compass.inbox import tasks
from tests.fakes.listener import Listener
from tests.fakes.push import PushService
from tests.fakes.wire import Reply
from tests.support.tasks import run_held
from tests.support.threads import at_once


@pytest.fixture
def receiver(settings):
    """Keeps what Apprise posts to it, but fails at the paths in `broken`."""

    def respond(request):
        if request.path in server.broken:
            return Reply(500)
        server.received.append((request.path, request.json["message"]))
        return Reply(200)

    settings.NOTIFY_SCHEMES = ["json"]
    with closing(Listener(respond)) as server:
        server.received, server.broken, server.url = [], set(), f"json://127.0.0.1:{server.server_address[1]}"
        yield server


@pytest.fixture
def push_service(settings):
    with closing(PushService()) as service:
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
