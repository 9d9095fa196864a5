"""The thread pools in which the web process runs blocking work. A hung forge fills only its own."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db import close_old_connections

from compass.core.tenancy import tenant_scope

T = TypeVar("T")

NETWORK_THREADS = 64

_database = ThreadPoolExecutor(6, "database")
_database_writes = ThreadPoolExecutor(3, "database-writes")
_network = ThreadPoolExecutor(NETWORK_THREADS, "network")


@dataclass(frozen=True)
class Deferred(Generic[T]):
    """Returned by a tool that must wait or call a forge. `finish` is awaited after the tool's transaction commits."""

    finish: Callable[[], Awaitable[T]]


async def run_in_database_pool(work: Callable[[], T], *, writes: bool = False) -> T:
    """For work that talks only to PostgreSQL and Redis.

    Threads share one interpreter, so a fleet's `writes` queue for a few of them and leave readers their share.
    """
    return await _run(_database_writes if writes else _database, work)


async def run_in_tenant(tenant_id: int, work: Callable[[], T], *, writes: bool = False) -> T:
    """`run_in_database_pool`, in one tenant transaction."""
    return await run_in_database_pool(tenant_scope(tenant_id)(work), writes=writes)


async def run_in_network_pool(work: Callable[[], T]) -> T:
    """For work that calls out. It opens its own scopes, and calls `connection.close()` before it waits."""
    return await _run(_network, work)


async def _run(threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(threads, copy_context().run, _returning_connection, work)


def _returning_connection(work: Callable[[], T]) -> T:
    try:
        return work()
    finally:
        close_old_connections()
