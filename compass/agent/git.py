"""Runs git, so that includes, URL rewriting and the like mean to Compass exactly what they mean to git."""

from __future__ import annotations

import os
import re
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from compass.agent import AgentError

# These would make git answer about another repository or file than the one that is asked about.
_REDIRECTING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_CONFIG")
_DEFAULT_PORTS = {"https": "443", "http": "80"}
_URL = re.compile(
    r"(?P<scheme>[\w+.:-]+)://(?:(?P<user>[^/]*)@)?(?P<host>\[[^\]]*\]|[^/:]*)(?::(?P<port>\d*))?(?P<path>.*)"
)
_SCP_LIKE = re.compile(r"(?:(?P<user>[^/:]*)@)?(?P<host>\[[^\]]*\]|[^/:]+):(?P<path>.*)")


class Setting(NamedTuple):
    origin: str  # The path of its file, or "" when it comes from the environment.
    key: str
    value: str


class Remote(NamedTuple):
    """A remote's URLs, after `insteadOf` and `pushInsteadOf`."""

    fetch: list[str]
    push: list[str]


class Url(NamedTuple):
    scheme: str
    host: str  # With the port, if that is an unusual one for HTTP or HTTPS.
    path: str
    has_credentials: bool

    @classmethod
    def parse(cls, text: str) -> Url | None:
        """Reads any of git's forms, and drops the user name and password. None for a path on this machine."""
        found = _URL.fullmatch(text) or _SCP_LIKE.fullmatch(text)
        if found is None or not found["host"]:
            return None
        scheme, port = found.groupdict().get("scheme", "ssh").lower(), found.groupdict().get("port")
        is_http = scheme in _DEFAULT_PORTS
        host = found["host"].lower() + (f":{port}" if is_http and port and port != _DEFAULT_PORTS[scheme] else "")
        # A user name alone counts too: a token can stand in its place, and curl sends it with an empty password.
        return cls(scheme, host, found["path"].strip("/"), is_http and bool(found["user"]))

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}"


class Git:
    """Git as it runs in one folder. `seconds` is the time for all of its commands together."""

    def __init__(self, folder: Path, *, seconds: float = 300) -> None:
        self.folder = folder
        self._deadline = time.monotonic() + seconds

    def run(self, *arguments: str, settings: Iterable[tuple[str, str]] = (), stdin: str = "") -> str:
        """Returns the output, or raises with git's own message."""
        done = self.attempt(*arguments, settings=settings, stdin=stdin)
        if done.returncode and done.stderr:  # A question whose answer is "none" fails too, but silently.
            raise AgentError(f"git failed in {self.folder}: {done.stderr.splitlines()[0]}")
        return done.stdout

    def attempt(
        self, *arguments: str, settings: Iterable[tuple[str, str]] = (), stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        """`settings` are added to the configuration for this one command."""
        options = [word for key, value in settings for word in ("-c", f"{key}={value}")]
        environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTING_VARIABLES}
        try:
            return subprocess.run(
                ["git", *options, *arguments],
                cwd=self.folder,
                env=environment,
                input=stdin,
                capture_output=True,
                text=True,
                errors="surrogateescape",
                timeout=self._deadline - time.monotonic(),
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise AgentError(f"Could not run git in {self.folder}: {error}.") from error

    def settings(self) -> list[Setting]:
        """Every setting that applies here, in the order in which git reads them."""
        fields = self.run("config", "--list", "--null", "--show-origin").split("\0")
        settings = []
        for origin, entry in zip(fields[::2], fields[1::2]):
            key, _, value = entry.partition("\n")
            file = str(self.folder / origin.removeprefix("file:")) if origin.startswith("file:") else ""
            settings.append(Setting(file, key, value))
        return settings

    def submodules(self) -> list[Path]:
        """Their folders, cloned or not. `git submodule` would stop at a repository that was committed by accident."""
        entries = self.attempt("ls-files", "-z", "--stage").stdout.split("\0")
        return [self.folder / entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]

    def remotes(self, urls: Iterable[str] = ()) -> dict[str, Remote]:
        """The remotes by name. Each of `urls` is resolved as if it were one, and is its own key."""
        unnamed = {f"compass-url-{index}": url for index, url in enumerate(urls)}
        listed = self.run("remote", "--verbose", settings=[(f"remote.{name}.url", unnamed[name]) for name in unnamed])
        remotes: dict[str, Remote] = {}
        for name, url, direction in re.findall(r"^(.*)\t(.*) \((fetch|push)\)", listed, re.MULTILINE):
            remote = remotes.setdefault(unnamed.get(name, name), Remote([], []))
            (remote.fetch if direction == "fetch" else remote.push).append(url)
        return remotes


def files_behind(settings: list[Setting]) -> set[str]:
    """The files that these settings come from, and those that they include, which may still be empty or missing."""
    includes = [setting for setting in settings if re.fullmatch(r"include(if\..+)?\.path", setting.key)]
    included = {str(Path(each.origin).parent / each.value.replace("~/", f"{Path.home()}/", 1)) for each in includes}
    return included | {setting.origin for setting in settings if setting.origin}
