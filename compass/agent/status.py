"""`compass-agent status`: which agent a folder acts as, whether its hooks arrive, and what needs attention."""

from __future__ import annotations

import time
from pathlib import Path

from compass.agent import AgentError, identity, pyz, removals, sharing, state
from compass.agent.connect import git_bypasses, git_config, program, short_path
from compass.agent.connect.file_changes import FileChanges
from compass.agent.connect.settings_files import SettingsFiles
from compass.agent.files import sender
from compass.agent.git import Git
from compass.agent.hook import failure_note
from compass.agent.server import Refused, Server
from compass.agent.worktree import Worktree

RECENT_SECONDS = 3600
OVERLAPS_SHOWN = 10
PATHS_SHOWN = 3
_UPDATE = "Run `compass-agent update`."


def show() -> None:
    seat = identity.require()
    print(f"Folder  {seat.folder}")
    print(f"Server  {seat.url}")
    for line in sharing.describe(seat.shared):
        print(f"Shares  {line}")
    try:
        for handle in removals.look(seat.url):
            print(f"Removed the worktree of @{handle} is gone, so that agent is now dormant")
        _show_agent(seat)
        _show_version(seat)
    finally:  # These need no server, and matter no less while it is down.
        _show_installation(seat)
        _show_usage(seat)
        _show_files(seat)
        _show_git()


def _show_agent(seat: identity.Seat) -> None:
    if seat.login() is None:
        # Asking must not create an agent.
        key = Server(seat.url, seat.connection["token"]).get("me")
        print(f"Agent   none yet: the first conversation here creates one for @{key['handle']}")
        _show_failure(identity.refusal_note(seat.folder), "to create it")
        return

    try:
        me = seat.server().get("me")
    except Refused as error:
        if error.code != "unauthenticated":
            raise
        print(f"Agent   none. {error.detail}")
        raise AgentError(f"{error.code}: {identity.refusal(seat, error)}") from error
    print(f"Agent   @{me['handle']}, owned by @{me['owner']}")
    if me["parent"]:
        print(f"Lead    @{me['parent']}")
    conversations = seat.server().get("conversations")["results"]
    for conversation in conversations:
        heard = _ago(conversation["silent_seconds"])
        print(f"Hooks   {conversation['harness']}: {conversation['state']}, last heard {heard}")
    if not conversations:
        print("Hooks   none have arrived. Start a new conversation here; in Codex, approve the hooks with /hooks.")
    _show_failure(failure_note(seat.url), "a hook")
    _show_overlaps(seat, me["handle"])


def _show_overlaps(seat: identity.Seat, handle: str) -> None:
    try:
        page = seat.server().get(f"overlaps?agent=me&limit={OVERLAPS_SHOWN}")
    except Refused:
        return  # The server is older than this copy, which `_show_version` reports.
    for overlap in page["results"]:
        (other,), rest = set(overlap["agents"]) - {handle}, overlap["path_count"] - PATHS_SHOWN
        paths = ", ".join(overlap["paths"][:PATHS_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")
        print(f"Overlap @{other} has also {'taken' if overlap['ref'] else 'changed'} {overlap['ref'] or paths}")
    if page["next"]:
        print("Overlap there are more, which `GET overlaps` lists")


def _show_failure(note: Path, what: str) -> None:
    if note.exists() and (age := time.time() - note.stat().st_mtime) < RECENT_SECONDS:
        print(f"Failed  {what}, {_ago(age)}: {note.read_text()}")


def _show_version(seat: identity.Seat) -> None:
    served = pyz.sources_in(Server(seat.url, "").download(pyz.ROUTE))
    if program.path().exists():
        if pyz.sources_in(program.path().read_bytes()) != served:
            print(f"Copy    out of date: {short_path(program.path())} is not the server's version. {_UPDATE}")
    elif pyz.own_sources() != served:
        print(f"Copy    out of date: this is not the server's version. Download {seat.url}{pyz.ROUTE} again.")


def _show_installation(seat: identity.Seat) -> None:
    files = FileChanges()  # Never carried out. What `update` would change is what is amiss.
    installed = files.read(program.path())
    if installed is None:
        if seat.connection["harnesses"]:
            print(f"Copy    missing, so no hook runs. {_UPDATE}")
    elif program.has_lost_its_python(installed):
        print(f"Copy    its Python is gone, so hooks are slower or fail. {_UPDATE}")
    elif pyz.sources_in(installed) == pyz.own_sources():  # Another version wants other settings.
        settings = SettingsFiles(state.read()["receipts"], files)
        for harness in seat.connection["harnesses"]:
            try:
                for edit in settings.refresh(harness):
                    print(f"Setup   missing or out of date: {edit.what} in {short_path(edit.path)}. {_UPDATE}")
            except AgentError as error:
                print(f"Setup   {error}")


def _show_usage(seat: identity.Seat) -> None:
    if "usage" not in seat.shared:
        return
    try:
        from compass.agent.usage import problems
    except ImportError as error:
        print(f"Usage   not counted, because this Python cannot load {error.name}")
        return
    for problem in problems.find(seat):
        print(f"Usage   {problem}")


def _show_files(seat: identity.Seat) -> None:
    if "files" in seat.shared:
        for line, at in sender.describe(seat):
            print(f"Files   {line} {_ago(time.time() - at)}" if at else f"Files   {line}")


def _show_git() -> None:
    worktree = Worktree.around(Path.cwd().resolve())
    if worktree is None:
        return
    try:
        hosts = git_config.served_urls(Git(worktree.root).settings())
    except AgentError as error:
        print(f"Git     {error}")
        return
    if not hosts:
        print("Git     uses your own credentials here")
    for host in hosts:
        print(f"Git     asks Compass for its tokens for {host}")
        for bypass in git_bypasses.find(worktree.root, host):
            print(f"Bypass  {bypass}")


def _ago(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return f"{seconds:.0f} s ago"
