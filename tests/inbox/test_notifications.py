import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from compass.core.errors import InvalidArgument
from compass.inbox import addresses, tasks
from compass.inbox.models import Destination
from tests.approvals.hooks import command
from tests.factories import AgentFactory, write_board
from tests.inbox.test_items import waits
from tests.support.tasks import run, run_held
from tests.support.threads import at_once

SLACK = "T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ"


@pytest.fixture
def receiver(settings):
    """Keeps what is posted to it, but fails at the paths in `broken`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["message"]
            if self.path not in server.broken:
                server.received.append((self.path, message))
            self.send_response(500 if self.path in server.broken else 200)
            self.end_headers()

    settings.NOTIFY_SCHEMES = ["json"]
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.broken, server.url = [], set(), f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def after(tenant, time_machine):
    """Lets that many seconds pass, and then has two workers look for news at once."""
    time_machine.move_to("2030-01-01")

    def sweep(seconds):
        time_machine.shift(timedelta(seconds=seconds))
        assert at_once(*[lambda: tasks.queue_notifications(tenant.pk)] * 2) == [None, None]
        run_held()

    return sweep


def block(user, reason):
    write_board(AgentFactory(owner=user), halt={"kind": "blocked", "reason": reason})


def test_each_new_item_is_sent_once_in_at_most_one_message_a_minute(after, visitor, user, receiver):
    block(user, "old")
    visitor(user).post("/do/destinations", {"url": f"{receiver.url}/a"})
    block(user, "first")
    after(1)
    block(user, "second"), block(user, "<!channel> @everyone")
    after(30)
    assert len(receiver.received) == 1
    after(31), after(61)
    (_, one), (_, two) = receiver.received
    assert ["old" in one, "first" in one, "first" in two, "second" in two] == [False, True, False, True]
    assert "<!channel>" not in two
    assert "@everyone" not in two
    assert "/#halt-" in two.splitlines()[-1]


def test_a_failing_address_stops_no_other_and_catches_up(after, visitor, user, receiver):
    person = visitor(user)
    for path in ("/broken", "/sound"):
        person.post("/do/destinations", {"url": receiver.url + path})
    receiver.broken = {"/broken"}
    block(user, "stuck")
    after(1)
    assert [path for path, _ in receiver.received] == ["/sound"]
    assert "not delivered" in person.get("/settings/notifications").text
    receiver.broken = set()
    after(61)
    assert [path for path, _ in receiver.received] == ["/sound", "/broken"]


def test_a_test_is_sent_unless_the_scheme_has_been_withdrawn(visitor, user, receiver, settings):
    person = visitor(user)
    person.post("/do/destinations", {"url": f"{receiver.url}/a"})
    person.post(f"/do/destinations/{Destination.objects.get().pk}")
    run_held()
    settings.NOTIFY_SCHEMES = []
    run(tasks.send_test, user.tenant_id, Destination.objects.get().pk)
    assert len(receiver.received) == 1


def test_an_addresss_secret_is_neither_stored_plainly_nor_shown(visitor, user):
    person = visitor(user)
    person.post("/do/destinations", {"url": f" https://hooks.slack.com/services/{SLACK}\n"})
    page = person.get("/settings/notifications").text
    assert "slack://" in page
    assert SLACK[-20:] not in page + str(list(Destination.objects.values()))


@pytest.mark.parametrize("url", [f"slack://{SLACK}", "ntfy://topic?priority=high", "mailto://me:secret@gmail.com"])
def test_a_service_with_a_fixed_host_is_allowed(url):
    assert addresses.service_at(url).service_name


@pytest.mark.parametrize(
    "url",
    [
        "nonsense",
        "json://127.0.0.1/a",
        "ntfy://127.0.0.1/topic",
        "ntfy://localhost/topic?to=other",
        "mailto://me:secret@localhost",
        "mailto://me:secret@gmail.com?smtp=localhost",
        f"slack://{SLACK}?template=pyproject.toml",
    ],
)
def test_an_address_that_names_a_host_or_a_file_is_refused(url):
    with pytest.raises(InvalidArgument):
        addresses.service_at(url)


def test_a_resting_item_is_not_sent_and_one_that_returns_is_not_sent_again(after, api, visitor, user, receiver):
    visitor(user).post("/do/destinations", {"url": receiver.url})
    block(user, "told")
    after(1)
    block(user, "untold")
    ids = [item["id"] for item in api(user).get("inbox")["results"]]
    api(user).post("inbox/snooze", {"id": ids, "until": "2030-01-02T00:00:00Z"})
    after(61)
    assert len(receiver.received) == 1
    after(2 * 24 * 3600)
    assert [message.splitlines()[0].endswith("untold") for _, message in receiver.received] == [False, True]
    assert len(receiver.received[1][1].splitlines()) == 2


def test_the_link_to_a_folded_item_unfolds_it(after, visitor, user, agent, receiver):
    waits(agent, *({"what": what} for what in "ABC"))
    visitor(user).post("/do/destinations", {"url": receiver.url})
    waits(agent, *({"what": what} for what in "ABCD"))
    after(1)
    assert "/?unfold=mira#waiting-" in receiver.received[0][1]


def test_a_prompt_is_announced_without_what_it_asks(after, visitor, user, receiver, prompted):
    visitor(user).post("/do/destinations", {"url": f"{receiver.url}/a"})
    prompted(command("deploy --key hunter2"))
    after(1)

    [(_, message)] = receiver.received
    assert ("mira, permission: Run a command" in message, "hunter2" in message) == (True, False)
