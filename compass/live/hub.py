"""Delivers a tenant's events to its sockets in this process, and checks on delivery who may read each event."""

import asyncio
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache, partial

from compass.core.errors import explain
from compass.core.events import AUDIENCES
from compass.core.listening import GAP, Message, listener
from compass.core.threads import run_in_tenant
from compass.live.receivers import CREDENTIALS_CHANGED
from compass.live.viewers import Viewer, still_valid

READY = '{"type":"ready"}'
RESYNC = '{"type":"resync"}'
PING = '{"type":"ping"}'
PING_SECONDS = 25
RETRY_SECONDS = 1
MAX_BACKLOG = 2000


class Socket:
    """The queue of what one open socket has yet to send. None in the queue tells it to close."""

    def __init__(self, viewer: Viewer) -> None:
        self.viewer = viewer
        self.queue: asyncio.Queue[str | None] = asyncio.Queue()

    def put(self, text: str | None) -> None:
        if self.queue.qsize() >= MAX_BACKLOG:  # For a client this far behind, reading again is quicker.
            while not self.queue.empty():
                self.queue.get_nowait()
            self.queue.put_nowait(RESYNC)
        self.queue.put_nowait(text)


class Hub:
    """One for each tenant that has a socket open in this process."""

    def __init__(self, tenant_id: int) -> None:
        self.tenant_id = tenant_id
        self.sockets: set[Socket] = set()
        self._pending: list[Message] = []
        self._arrived = asyncio.Event()
        self.task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        with listener().receiving(self.tenant_id, self._receive):
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._ping())
                while await self._arrived.wait():
                    self._arrived.clear()
                    batch, self._pending = self._pending, []
                    await self._deliver(batch)

    async def _ping(self) -> None:
        """A ping is delivered like an event, so it also closes a quiet socket whose session or token has expired."""
        while True:
            await asyncio.sleep(PING_SECONDS)
            self._receive({"text": PING})

    def _receive(self, message: Message) -> None:
        if message is GAP or len(self._pending) > MAX_BACKLOG:
            self._pending = [{"text": RESYNC}]
        elif "text" in message:
            self._pending.append(message)
        elif message.get("wake") != CREDENTIALS_CHANGED:  # That sends nothing, but the delivery checks each socket.
            return
        self._arrived.set()

    async def _deliver(self, batch: list[Message]) -> None:
        """Closes the sockets whose credential has ended, and queues each message for those that may read it.

        Messages that arrive meanwhile form the next batch, so a burst of events costs few queries.
        """
        sockets = list(self.sockets)
        try:
            valid, readers = await run_in_tenant(
                self.tenant_id, partial(_check, batch, [each.viewer for each in sockets])
            )
        except Exception as exception:
            explain(exception)  # Logs it.
            await asyncio.sleep(RETRY_SECONDS)
            self._receive(GAP)  # So `resync` goes out once the database is back, when reading again can work.
            return
        for socket in sockets:
            if socket.viewer not in valid:
                socket.put(None)
                continue
            for message, accounts in zip(batch, readers, strict=True):
                if socket.viewer.account_id in accounts:
                    socket.put(message["text"])


def _check(batch: list[Message], viewers: list[Viewer]) -> tuple[set[Viewer], list[Collection[int]]]:
    """Returns the viewers that are still valid, and for each message the ids of the accounts that may read it."""
    valid = still_valid(viewers)
    accounts = {viewer.account_id for viewer in valid}

    @cache
    def readers(audience: str | None, subject: object) -> Collection[int]:
        return AUDIENCES[audience](subject, accounts) if audience else accounts

    return valid, [readers(message.get("audience"), message.get("subject")) for message in batch]


_hubs: dict[int, Hub] = {}


def count_sockets(viewer: Viewer) -> int:
    hub = _hubs.get(viewer.tenant_id)
    return sum(socket.viewer == viewer for socket in hub.sockets) if hub else 0


@contextmanager
def subscribe(viewer: Viewer) -> Iterator[Socket]:
    """Adds a socket to its tenant's hub. The first socket starts the hub, and the last one stops it."""
    hub = _hubs[viewer.tenant_id] = _hubs.get(viewer.tenant_id) or Hub(viewer.tenant_id)
    socket = Socket(viewer)
    hub.sockets.add(socket)
    try:
        yield socket
    finally:
        hub.sockets.remove(socket)
        if not hub.sockets:
            _hubs.pop(viewer.tenant_id).task.cancel()
