"""For the commands that look at an installation, and must not make one by looking."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from compass.core import events
from compass.environment import Environment
from compass.launcher import LaunchError, servers
from compass.launcher.postgres import Postgres


def require_existing(environment: Environment) -> None:
    home = environment.folder
    if environment.database_url is None and not Postgres(home).folder.exists():
        raise LaunchError(f"There is no Compass in {home.path}. Set COMPASS_HOME, or start one with `compass serve`.")


@contextmanager
def opened(environment: Environment) -> Iterator[None]:
    """Has the private servers running, and leaves the schema as it is."""
    with servers.running(environment.folder, environment.private_servers()):
        try:
            yield
        finally:
            events.flush()
            connection.close()
            connection.close_pool()  # type: ignore[attr-defined]
