"""Decides which agent a process acts as. The hook, the bridge and git's helper must all arrive at the same one."""

from __future__ import annotations

from pathlib import Path

from compass.agent import AgentError, lead, removals, setting, state
from compass.agent.server import Refused, Server, Unavailable, tidy_token, tidy_url
from compass.agent.worktree import Worktree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from compass.agent.state import Connection, Login, State


class NotEnrolled(Refused):
    """Its lead may be starting at this moment, or its key has met the hourly limit. So callers try again."""

    @classmethod
    def noted(cls, folder: Path, code: str, detail: str) -> NotEnrolled:
        """Also leaves the reason for `status`, since a hook has nowhere to show it."""
        failure = cls(code, detail)
        state.leave_note(refusal_note(folder), str(failure))
        return failure


def refusal_note(folder: Path) -> Path:
    return state.note("not-enrolled", str(folder))


class Seat:
    """A connected folder, which one agent works in."""

    def __init__(self, folder: Path, scope: str, connection: Connection) -> None:
        self.folder = folder
        self.scope = scope
        self.connection = connection
        self.name = setting("COMPASS_AGENT").lower()

    @property
    def url(self) -> str:
        return self.connection["url"]

    @property
    def shared(self) -> list[str]:
        """What the person chose with `connect --share`."""
        return self.connection.get("share", [])

    def login(self) -> Login | None:
        """None until the worktree's first conversation has enrolled its agent."""
        if self.connection["enrols"]:
            login = self._last_login()
            return None if login is None or removals.is_replaced(login, self.folder) else login
        return {"handle": self.connection["handle"], "token": self.connection["token"]}

    def server(self) -> Server:
        return Server(self.url, (self.login() or self._enrol())["token"])

    def _last_login(self) -> Login | None:
        """It may be that of an earlier worktree at this path."""
        return self.connection["agents"].get(str(self.folder), {}).get(self.name)

    def _enrol(self) -> Login:
        # A conversation's hook and its bridge start together. The second to get the lock finds the first one's agent.
        with state.editing() as saved:
            self.connection = saved["connections"].setdefault(self.scope, self.connection)
            login = self.login()
            if login is None:
                if earlier := self._last_login():
                    removals.report(self.url, earlier)
                agent = self._create_agent()
                if not all(isinstance(agent.get(field), str) for field in ("handle", "token")):
                    raise Unavailable(f"{self.url} did not answer like Compass.")
                login = {"handle": agent["handle"], "token": agent["token"]}
                removals.bind(login, self.folder)
                self.connection["agents"].setdefault(str(self.folder), {})[self.name] = login
        return login

    def _create_agent(self) -> dict[str, Any]:
        name = self.name or self.folder.name
        parent = lead.handle(self.connection, name)
        try:
            server = Server(self.url, self.connection["token"])
            return server.post("enrol", {"name": name, "parent": parent} if parent else {"name": name})
        except Refused as error:
            if parent and error.code in ("not_found", "failed_precondition", "invalid_argument"):
                raise NotEnrolled.noted(self.folder, error.code, lead.refusal(error)) from error
            if error.code == "resource_exhausted":
                raise NotEnrolled.noted(self.folder, error.code, error.detail) from error
            raise


def find(folder: Path) -> Seat | None:
    """The environment decides where it is set, and otherwise the folder."""
    saved, token = state.read(), setting("COMPASS_TOKEN")
    # A key that was exported for `connect` is still there afterwards, and is no agent's token.
    keys = [connection["token"] for connection in saved["connections"].values() if connection["enrols"]]
    seat = from_folder(folder.resolve(), saved)
    if setting("COMPASS_URL") and token and token not in keys:
        return _from_environment(folder.resolve(), seat)
    return seat


def require() -> Seat:
    seat = find(Path.cwd())
    if seat is None:
        raise AgentError(
            f"{Path.cwd()} is not connected. Run `compass-agent connect`, or set both COMPASS_URL and COMPASS_TOKEN."
        )
    return seat


def from_folder(folder: Path, saved: State) -> Seat | None:
    connections = saved["connections"]
    for candidate in (folder, *folder.parents):
        worktree = Worktree.at(candidate)
        for scope in (str(candidate), str(worktree.shared_dir)) if worktree else (str(candidate),):
            if scope in connections:
                return Seat(candidate, scope, connections[scope])
        if worktree is None and not candidate.exists():
            # A conversation outlasts the worktree that it removes, and must still tell that agent that it has left.
            for scope, connection in connections.items():
                if str(candidate) in connection["agents"]:
                    return Seat(candidate, scope, connection)
        if worktree and not worktree.is_submodule:
            break  # A repository that merely sits inside a connected folder is not connected.
    return None


def _from_environment(folder: Path, connected: Seat | None) -> Seat:
    connection: Connection = {
        "url": tidy_url(setting("COMPASS_URL")),
        "token": tidy_token(setting("COMPASS_TOKEN")),
        "enrols": False,
        "handle": "",
        "tenant": "",
        "harnesses": [],
        "agents": {},
    }
    if connected and connected.url == connection["url"]:
        connection["share"] = connected.shared  # The choice belongs to the repository, whichever agent works there.
    return Seat(folder, "environment", connection)


def refusal(seat: Seat, error: Refused) -> str:
    """Says what it means for this folder that its token was refused, and what its person can do."""
    if seat.scope == "environment":
        return f"{error.detail} Set COMPASS_TOKEN to a token that works."
    then = (
        "The folder then gets a new agent." if seat.connection["enrols"] and seat.login() else "It needs a new --token."
    )
    return f"{error.detail} Run `compass-agent connect` here again. {then}"
