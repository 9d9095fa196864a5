"""Shares the private servers between Compass's commands: the first to arrive starts them, the last stops them."""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from compass.launcher.daemon import Daemon
from compass.launcher.home import Home


@contextmanager
def running(home: Home, daemons: Sequence[Daemon]) -> Iterator[None]:
    if not daemons:
        yield
        return
    home.create()
    with ExitStack() as stack:
        stack.callback(_stop_unless_used, home, daemons)
        stack.enter_context(home.lock("users", fcntl.LOCK_SH))
        _start(home, daemons)
        yield


def revive(home: Home, daemons: Sequence[Daemon]) -> None:
    """Starts again whichever has died. The caller is inside `running`."""
    if dead := [daemon for daemon in daemons if daemon.process() is None]:
        _start(home, dead)


def _start(home: Home, daemons: Sequence[Daemon]) -> None:
    with home.lock("launch"):
        for daemon in daemons:
            daemon.start()


def _stop_unless_used(home: Home, daemons: Sequence[Daemon]) -> None:
    # Under the launch lock, two that leave together cannot each mistake the other for a user.
    with home.lock("launch"), suppress(BlockingIOError), home.lock("users", fcntl.LOCK_EX | fcntl.LOCK_NB):
        for daemon in reversed(daemons):
            daemon.stop()
