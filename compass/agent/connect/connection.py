"""Connects and disconnects a repository or a folder. A harness's settings serve them all, and go with the last."""

from __future__ import annotations

import getpass
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from compass.agent import AgentError, git_credential, harnesses, identity, setting, sharing, state
from compass.agent.connect import file_changes, git_bypasses, git_config, program, short_path
from compass.agent.connect.settings_files import SettingsFiles
from compass.agent.files import sender
from compass.agent.server import Refused, Server, tidy_token, tidy_url
from compass.agent.worktree import Worktree

if TYPE_CHECKING:
    from compass.agent.connect.file_changes import FileChanges
    from compass.agent.state import Connection, State


def connect(harness: str, url: str | None, token: str | None, git: bool, share: list[str] | None = None) -> None:
    folder, setup = Path.cwd().resolve(), harnesses.get(harness)
    worktree = Worktree.around(folder)
    server = _server(folder, url, token)
    connection = _checked(server)
    if git and worktree is None:
        raise AgentError(f"--git needs a git worktree, and {folder} is not in one.")
    git_host = _git_host(server) if git else None

    with file_changes.editing() as (saved, files):
        edited = SettingsFiles(saved["receipts"], files).install(harness)
        scope = _scope(folder, worktree, connection, saved)
        shared_before = saved["connections"].get(scope, connection).get("share", [])
        connection["share"] = shared_before if share is None else share
        done = (
            [f"Saved the credential in {short_path(state.folder())}"]
            if _save(saved, scope, connection, harness)
            else []
        )
        done += ["Changed what is shared"] if connection["share"] != shared_before else []
        done += _forget_refused_agent(identity.from_folder(folder, saved))
        if program.install(files):
            done.append(f"Installed {short_path(program.path())}")
        if worktree and git_host and git_config.install(worktree, git_host, saved["receipts"], files):
            done.append(f"Set git in this worktree to ask Compass for its tokens for {git_host}")
        done += [f"Added {edit.what} to {short_path(edit.path)}" for edit in edited]

    if "files" in shared_before and "files" not in connection["share"]:
        sender.withdraw(connection)
    who = f"@{connection['handle']}"
    if not connection["enrols"]:
        print(f"{setup.title} in {_place(scope)} is {who} on {server.url}.")
    else:
        where = f"each worktree of {_place(scope)}" if worktree else _place(scope)
        print(f"{setup.title} in {where} becomes an agent of {who} on {server.url}.")
    print("\n".join(f"  {line}" for line in done or ["Nothing needed changing."]))
    print("\n".join(f"Shares {line}." for line in sharing.describe(connection["share"])))
    if "approvals" in connection["share"]:
        print(f"{setup.title}: {setup.prompts_note}")
    if worktree and git_host and (bypasses := git_bypasses.find(worktree.root, git_host)):
        print("Warning: git can still bypass Compass and use other credentials here:")
        print("\n".join(f"  {bypass}" for bypass in bypasses))
    if not shutil.which("compass-agent"):
        print(f"`compass-agent` is not on your PATH. Run it as {program.IN_SHELL}, or add that folder.")
    if edited:
        print(f"Next: {setup.next_step}")


def disconnect(harness: str, everywhere: bool) -> None:
    setup, done = harnesses.get(harness), []
    with file_changes.editing() as (saved, files):
        seat = identity.from_folder(Path.cwd().resolve(), saved)
        using = [scope for scope, connection in saved["connections"].items() if harness in connection["harnesses"]]
        leaving = [scope for scope in using if everywhere or (seat and scope == seat.scope) or _was_deleted(scope)]
        staying = [scope for scope in using if scope not in leaving]
        if not staying:
            others = connected_harnesses(saved) - {harness}
            # With nothing to disconnect, the person can only mean whatever is left in the settings.
            done += SettingsFiles(saved["receipts"], files).remove(
                harness, others=others, thorough=everywhere or not using
            )
        connections = dict(saved["connections"])
        for scope in leaving:
            done += _leave(saved, files, scope, harness)

    for scope in connections.keys() - saved["connections"].keys():
        sender.withdraw(connections[scope])
    print("\n".join(done or [f"{setup.title} is not connected here."]))
    if staying:
        places = ", ".join(map(_place, staying))
        print(f"{setup.title}'s settings stay, as it is connected in {places}. --everywhere removes them.")


def connected_harnesses(saved: State) -> set[str]:
    return {harness for connection in saved["connections"].values() for harness in connection["harnesses"]}


def _server(folder: Path, url: str | None, token: str | None) -> Server:
    seat = identity.from_folder(folder, state.read())
    url = url or setting("COMPASS_URL") or (seat.url if seat else None)
    if not url:
        raise AgentError("Give the server's address with --url, such as --url http://127.0.0.1:8000.")
    url = tidy_url(url)
    token = token or setting("COMPASS_TOKEN") or (seat.connection["token"] if seat and seat.url == url else "")
    if not token and sys.stdin.isatty():
        token = getpass.getpass("Enrolment key or agent token: ")
    if not token:
        raise AgentError("Give an enrolment key or an agent's token with --token.")
    return Server(url, tidy_token(token))


def _checked(server: Server) -> Connection:
    try:
        me = server.get("me")
    except Refused as error:
        raise AgentError(f"{server.url} refused the token ({error})") from error
    if me.get("kind") == "user":
        fix = f"compass create_enrolment_key {me['handle']}"
        raise AgentError(f"That is @{me['handle']}'s own token, which no agent should hold. Make a key with `{fix}`.")
    if me.get("kind") not in ("agent", "enrolment_key"):
        raise AgentError(f"{server.url} did not answer like Compass.")
    return {
        "url": server.url,
        "token": server.token,
        "enrols": me["kind"] == "enrolment_key",
        "handle": me["handle"],
        "tenant": me["tenant"],
        "harnesses": [],
        "agents": {},
    }


def _git_host(server: Server) -> str:
    try:
        return str(server.get(git_credential.ROUTE)["url"])
    except Refused as error:
        raise AgentError(f"{server.url} cannot serve --git, so nothing was changed ({error})") from error


def _scope(folder: Path, worktree: Worktree | None, connection: Connection, saved: State) -> str:
    """A key serves the whole repository, and an agent's token only this folder."""
    seat = identity.from_folder(folder, saved)
    if seat and seat.connection["token"] == connection["token"]:
        return seat.scope
    if not (connection["enrols"] and worktree):
        return str(folder)
    # The worktree's own binding would go on hiding the key.
    if seat and seat.scope == str(worktree.root):
        connection["harnesses"] = saved["connections"].pop(seat.scope)["harnesses"]
    return str(worktree.shared_dir)


def _save(saved: State, scope: str, connection: Connection, harness: str) -> bool:
    """Returns whether the credential is new."""
    earlier = saved["connections"].get(scope)
    connection["harnesses"] = sorted({harness, *connection["harnesses"], *(earlier["harnesses"] if earlier else ())})
    if earlier and _account(earlier) == _account(connection):
        connection["agents"] = earlier["agents"]  # A rotated key keeps the agents that the old one enrolled.
    saved["connections"][scope] = connection
    return earlier is None or (earlier["url"], earlier["token"]) != (connection["url"], connection["token"])


def _forget_refused_agent(seat: identity.Seat | None) -> list[str]:
    """Only on `connect`: a hook that enrolled afresh by itself would undo the owner's retiring of the agent."""
    if seat is None or not seat.connection["enrols"] or (login := seat.login()) is None:
        return []
    try:
        seat.server().get("me")
    except Refused as error:
        if error.code != "unauthenticated":
            raise
        del seat.connection["agents"][str(seat.folder)][seat.name]
        return [f"Forgot @{login['handle']}, whose token is revoked. The next conversation here enrols a new agent"]
    return []


def _account(connection: Connection) -> tuple[str, str, str]:
    return connection["url"], connection["tenant"], connection["handle"]


def _leave(saved: State, files: FileChanges, scope: str, harness: str) -> list[str]:
    remaining = saved["connections"][scope]["harnesses"]
    remaining.remove(harness)
    if remaining:
        return [f"Kept the credential for {_place(scope)}, which is still connected for {', '.join(remaining)}"]
    del saved["connections"][scope]
    worktree = Worktree.around(Path(scope))
    shared_dir = worktree.shared_dir if worktree and scope not in saved["receipts"] else Path(scope)
    cleared = git_config.remove(
        shared_dir, saved["receipts"], files, in_use=lambda root: identity.from_folder(root, saved) is not None
    )
    removed = [f"Removed the credential helper from {short_path(file)}" for file in cleared]
    return [*removed, f"Forgot the credentials for {_place(scope)}"]


def _was_deleted(scope: str) -> bool:
    """When the folder above is missing too, it may only be on a disk that is not mounted just now."""
    return not Path(scope).exists() and Path(scope.removesuffix("/.git")).parent.exists()


def _place(scope: str) -> str:
    return short_path(Path(scope.removesuffix("/.git")))
