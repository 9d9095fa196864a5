"""Tells Compass of worktrees that have been removed, which makes their agents dormant.

git has no hook for a removal, so hooks in the other worktrees look for one at the end of each turn and conversation.
"""

from __future__ import annotations

import time
from itertools import islice
from pathlib import Path

from compass.agent import state
from compass.agent.server import Refused, Server
from compass.agent.worktree import Worktree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from compass.agent.state import Connection, Login, State

MOST_IN_A_HOOK = 5
KEPT_SECONDS = 24 * 3600  # A conversation can outlast its worktree, and must not turn into the enclosing one's agent.


def is_replaced(login: Login, folder: Path) -> bool:
    """Whether the worktree in this folder is a later one than the agent's. An older login has no stamp to differ."""
    if "stamp" not in login:
        return "removed_at" in login and folder.exists()
    worktree = Worktree.at(folder)
    return worktree is not None and worktree.stamp() != login["stamp"]


def bind(login: Login, folder: Path) -> None:
    """Ties the agent to the worktree that is in its folder now."""
    worktree = Worktree.at(folder)
    if stamp := worktree and worktree.stamp(create=True):
        login["stamp"] = stamp


def report(url: str, login: Login) -> None:
    try:
        Server(url, login["token"]).post("me/worktree-removed", None)
    except Refused as error:
        if error.code != "unauthenticated":  # A retired agent is out of the lists already.
            raise


def look(url: str, *, most: int | None = None) -> list[str]:
    """Reports what has been removed among this server's worktrees. Returns the handles of their agents."""
    saved = state.read()
    gone = (login for connection, folder, login in _logins(saved, url) if _is_gone(connection, folder, login))
    removed = list(islice((login for login in gone if "removed_at" not in login), most))
    for login in removed:
        report(url, login)
    tokens = {login["token"] for login in removed}
    if _bring_up_to_date(saved, url, tokens):  # On a copy first, so that most hooks take no lock.
        with state.editing() as saved:
            _bring_up_to_date(saved, url, tokens)
    return [login["handle"] for login in removed]


def _logins(saved: State, url: str) -> Iterator[tuple[Connection, Path, Login]]:
    for scope, connection in saved["connections"].items():
        # When the folder above is missing too, it may only be on a disk that is not mounted just now.
        if connection["url"] != url or not Path(scope.removesuffix("/.git")).parent.exists():
            continue
        if not connection["enrols"]:
            yield connection, Path(scope), connection
        for folder, logins in list(connection["agents"].items()):
            yield from ((connection, Path(folder), login) for login in list(logins.values()))


def _is_gone(connection: Connection, folder: Path, login: Login) -> bool:
    """An agent's own token is bound to the path, so it also serves a later worktree there."""
    return not folder.exists() or (connection["enrols"] and is_replaced(login, folder))


def _bring_up_to_date(saved: State, url: str, reported: set[str]) -> bool:
    """Returns whether it changed anything."""
    before = repr(saved)
    for connection, folder, login in _logins(saved, url):
        if not _is_gone(connection, folder, login):
            login.pop("removed_at", None)
            if connection["enrols"] and "stamp" not in login:
                bind(login, folder)
        elif login["token"] in reported:
            login["removed_at"] = time.time()
    for scope, connection in saved["connections"].items():
        if Path(scope).exists():  # Or else the whole repository may only be out of sight, as from a container.
            _forget_long_removed(connection)
    return repr(saved) != before


def _forget_long_removed(connection: Connection) -> None:
    now = time.time()
    for folder, logins in list(connection["agents"].items()):
        if all(now - login.get("removed_at", now) > KEPT_SECONDS for login in logins.values()):
            del connection["agents"][folder]
