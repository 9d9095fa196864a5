"""Hands a tenant's events to its sockets in this process, checking on delivery who may still read each one."""

import asyncio
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache, partial

from compass.core.errors import explain
from compass.core.events import AUDIENCES
from compass.core.listening import GAP, Message, listener
from compass.core.threads import run_in_tenant
from compass.live.viewers import Viewer, still_valid

RESYNC = '{"type":"resync"}'
PING = '{"type":"ping"}'
PING_SECONDS = 25
RETRY_SECONDS = 1
MAX_BACKLOG = 2000


class Outbox:
    """What one socket has yet to be sent. None tells it to close."""

    def __init__(self, viewer: Viewer) -> None:
        self.viewer = viewer
        self.queue: asyncio.Queue[str | None] = asyncio.Queue()

    def put(self, text: str | None) -> None:
        if self.queue.qsize() >= MAX_BACKLOG:  # A reader this far behind is better off reading afresh.
            while not self.queue.empty():
                self.queue.get_nowait()
            self.queue.put_nowait(RESYNC)
        self.queue.put_nowait(text)


class Hub:
    def __init__(self, tenant_id: int) -> None:
        self.tenant_id = tenant_id
        self.outboxes: set[Outbox] = set()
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
        """Passing through the usual check, a ping also closes a quiet socket whose credential has gone."""
        while True:
            await asyncio.sleep(PING_SECONDS)
            self._receive({"text": PING})

    def _receive(self, message: Message) -> None:
        if message is GAP or len(self._pending) > MAX_BACKLOG:
            self._pending = [{"text": RESYNC}]
        elif "text" in message:
            self._pending.append(message)
        else:
            return
        self._arrived.set()

    async def _deliver(self, batch: list[Message]) -> None:
        """All that arrived during the previous check shares the next one."""
        outboxes = list(self.outboxes)
        try:
            valid, readers = await run_in_tenant(
                self.tenant_id, partial(_check, batch, [box.viewer for box in outboxes])
            )
        except Exception as exception:
            explain(exception)  # Logs it.
            await asyncio.sleep(RETRY_SECONDS)
            self._receive(GAP)  # So `resync` goes out once the database is back, when reading again can work.
            return
        for outbox in outboxes:
            if outbox.viewer not in valid:
                outbox.put(None)
                continue
            for message, accounts in zip(batch, readers, strict=True):
                if outbox.viewer.account_id in accounts:
                    outbox.put(message["text"])


def _check(batch: list[Message], viewers: list[Viewer]) -> tuple[set[Viewer], list[Collection[int]]]:
    valid = still_valid(viewers)
    accounts = {viewer.account_id for viewer in valid}

    @cache
    def readers(audience: str | None, subject: object) -> Collection[int]:
        return AUDIENCES[audience](subject, accounts) if audience else accounts

    return valid, [readers(message.get("audience"), message.get("subject")) for message in batch]


_hubs: dict[int, Hub] = {}


def sockets_of(viewer: Viewer) -> int:
    hub = _hubs.get(viewer.tenant_id)
    return sum(outbox.viewer == viewer for outbox in hub.outboxes) if hub else 0


@contextmanager
def joined(viewer: Viewer) -> Iterator[Outbox]:
    hub = _hubs[viewer.tenant_id] = _hubs.get(viewer.tenant_id) or Hub(viewer.tenant_id)
    outbox = Outbox(viewer)
    hub.outboxes.add(outbox)
    try:
        yield outbox
    finally:
        hub.outboxes.remove(outbox)
        if not hub.outboxes:
            _hubs.pop(viewer.tenant_id).task.cancel()
