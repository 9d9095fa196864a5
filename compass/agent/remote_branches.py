"""Asks git which branches on which remotes hold a worktree's work, since a pull request can come from any of them."""

from __future__ import annotations

import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from compass.agent.git import Git, Setting, Url

MAX_BRANCHES = 5
_RECENT_COMMITS = 20
_SSH_TIMEOUT_SECONDS = 0.3
_OWNER_AND_NAME = re.compile(r"(?:.*/)?([\w.-]+/[\w.-]+?)(?:\.git)?", re.ASCII)


class _Branch(NamedTuple):
    remote: str  # A name, or a URL: `gh pr checkout` sets one for a fork.
    name: str
    tracked_only: bool = False  # Nothing ties it to the worktree but that the local branch tracks it.


def describe(git: Git, settings: list[Setting]) -> dict[str, Any]:
    """The fields of a hook's report that name those branches. Empty where no pull request could come from here."""
    head = git.run("rev-parse", "--quiet", "--verify", "--symbolic-full-name", "HEAD").strip()
    if not head.startswith("refs/heads/"):  # Detached, or without a commit yet.
        return {}
    checkout = _Checkout(git, {setting.key: setting.value for setting in settings}, head.removeprefix("refs/heads/"))
    found = {tuple(place.values()): place for branch in checkout.branches() for place in checkout.places(branch)}
    if not found:
        return {}
    first, *others = found.values()
    return {**first, "also_pushed_to": others[: MAX_BRANCHES - 1]} if others else first


def repositories(git: Git, settings: list[Setting]) -> list[tuple[str, str]]:
    """The host and `owner/name` of each remote that has them, with `origin` first."""
    remotes, written = git.remotes(), {setting.key: setting.value for setting in settings}
    found = (
        _hosted_repositories(remotes[name].fetch) or _hosted_repositories([written.get(f"remote.{name}.url", "")])
        for name in sorted(remotes, key=_origin_first)
    )
    return list(dict.fromkeys(each for hosted in found for each in hosted))


class _Checkout:
    """The branch that is checked out, and how it relates to the remotes."""

    def __init__(self, git: Git, settings: dict[str, str], local: str) -> None:
        self.git = git
        self.settings = settings
        self.local = local
        fields = "%(push:remotename)%00%(push:remoteref)%00%(upstream:trackshort)"
        listed = git.run("for-each-ref", f"--format={fields}", f"refs/heads/{local}").strip()
        push_remote, push_ref, track = listed.split("\0")
        self.is_ahead = ">" in track

        # Not %(upstream), which is empty when the remote is a URL or the clone fetches a single branch.
        remote, merge = (settings.get(f"branch.{local}.{key}", "") for key in ("remote", "merge"))
        is_remote_branch = remote not in ("", ".") and merge.startswith("refs/heads/")
        self.upstream = _Branch(remote, merge.removeprefix("refs/heads/")) if is_remote_branch else None

        urls = [name for name in (push_remote, remote) if ":" in name]
        self.remotes = git.remotes(urls)
        self.named_remotes = sorted(self.remotes.keys() - urls, key=_origin_first)
        if push_remote not in self.remotes:
            push_remote = next(iter(self.named_remotes), "")
        self.destination = _Branch(push_remote, push_ref.removeprefix("refs/heads/") or local)

    def branches(self) -> list[_Branch]:
        """Where the work has been pushed, or else the branch that it continues, or else where git would push it."""
        if not self.remotes:
            return []
        defaults = self._remote_branches(*(f"refs/remotes/{name}/HEAD" for name in self.named_remotes))
        pushed = [branch for branch in self._pushed() if branch not in defaults]
        upstream = self.upstream if self.upstream not in defaults else None
        if upstream and upstream.name == self.local:
            return [upstream, *pushed]
        if pushed:
            return sorted(pushed, key=lambda branch: branch != self.destination)
        if upstream and self._continues(upstream):
            return [upstream._replace(tracked_only=True)]
        return [] if self.destination in defaults else [self.destination]

    def places(self, branch: _Branch) -> list[dict[str, Any]]:
        """The branch's host and repository. A remote with several push URLs has several."""
        remote = self.remotes.get(branch.remote)
        if remote is None:
            return []
        # As written comes last, for a URL that `insteadOf` turns into the path of a local mirror.
        written = [self.settings.get(f"remote.{branch.remote}.url", branch.remote)]
        choices = [remote.fetch, written] if branch.tracked_only else [remote.push, remote.fetch, written]
        hosted = next(filter(None, map(_hosted_repositories, choices)), [])
        marks = {"tracked_only": True} if branch.tracked_only else {}
        return [{"host": host, "repository": name, "branch": branch.name, **marks} for host, name in hosted]

    def _continues(self, upstream: _Branch) -> bool:
        """Whether the local branch continues the upstream's work under another name, and is not new work based on it.

        Git records both alike. It counts as new work once it has commits of its own, or if the upstream has a local
        branch too.
        """
        if self.settings.get("push.default") in ("upstream", "tracking"):
            return True
        return not (self.is_ahead or self.git.run("rev-parse", "--quiet", "--verify", f"refs/heads/{upstream.name}"))

    def _pushed(self) -> list[_Branch]:
        """Remote branches with this branch's name and history, or at a commit that was made on it."""
        namesakes = [f"refs/remotes/{remote}/{self.local}" for remote in self.named_remotes]
        merged = self._remote_branches(*namesakes, filters=["--merged=HEAD"])
        found = [branch for branch in merged if branch.name == self.local]  # A pattern also matches what is below it.
        commits = [f"--points-at={commit}" for commit in self._own_commits()]
        return found + (self._remote_branches("refs/remotes", filters=commits) if commits else [])

    def _own_commits(self) -> list[str]:
        """The latest commits made on this branch. Creating, resetting or fast-forwarding it makes none."""
        log = self.git.run("reflog", "show", f"-{_RECENT_COMMITS}", "--format=%H %gs", f"refs/heads/{self.local}", "--")
        entries = [line.partition(" ") for line in log.splitlines()]
        return [
            commit
            for commit, _, action in entries
            if action.startswith(("commit", "cherry-pick", "revert", "am", "rebase", "merge", "pull"))
            and not action.lower().endswith(("fast-forward", commit))
        ]

    def _remote_branches(self, *patterns: str, filters: list[str] | None = None) -> list[_Branch]:
        """The remote-tracking branches that match. A symbolic one, such as `origin/HEAD`, gives its target."""
        if not patterns:
            return []
        target = "%(if)%(symref)%(then)%(symref)%(else)%(refname)%(end)"
        refs = self.git.run("for-each-ref", f"--format={target}", *(filters or ()), *patterns).split()
        prefixes = {f"refs/remotes/{remote}/": remote for remote in self.named_remotes}
        return [
            _Branch(remote, ref.removeprefix(prefix))
            for prefix, remote in prefixes.items()
            for ref in refs
            if ref.startswith(prefix)
        ]


def _origin_first(remote: str) -> tuple[bool, str]:
    return remote != "origin", remote


def _hosted_repositories(urls: list[str]) -> list[tuple[str, str]]:
    """The host and `owner/name` of each URL that has them. The rest of a URL may hold a password."""
    return [
        (_ssh_host(url.host) if url.scheme == "ssh" else url.host, name[1].lower())
        for url in map(Url.parse, urls)
        if url and (name := _OWNER_AND_NAME.fullmatch(url.path))
    ]


def _ssh_host(alias: str) -> str:
    """People with two accounts on one host reach it under a name from their ssh configuration."""
    config = Path.home() / ".ssh/config"
    with suppress(OSError, subprocess.SubprocessError):
        if config.exists():
            command = ["ssh", "-F", str(config), "-G", "--", alias]
            resolved = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SSH_TIMEOUT_SECONDS
            ).stdout
            if found := re.search(rb"^hostname ([!-~]+)$", resolved, re.MULTILINE):
                return found[1].decode().lower()
    return alias
