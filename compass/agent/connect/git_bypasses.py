"""Finds the ways in which git, anywhere under a worktree, would use other credentials than Compass's.

Nothing here contacts a host, runs one of the person's helpers, or repeats a secret.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from compass.agent import AgentError
from compass.agent.connect import git_config, short_path
from compass.agent.git import Git, Setting, Url

_REWRITE_KEY = re.compile(r"url\.(.+)\.(?:push)?insteadof")
_URL_KEY = re.compile(r"branch\..+\.(?:push)?remote|remote\.pushdefault|lfs\.(?:push)?url|remote\..+\.lfs(?:push)?url")
_FOR_A_URL = re.compile(r"(?:credential|http)\.(.+)\.\w+")
_HELPER_KEY = re.compile(r"credential\.(?:.+\.)?helper")
_HEADER_KEY = re.compile(r"http\.(?:(.+)\.)?extraheader")
_HTTP_LOGINS = {
    "http.cookiefile": "http.cookieFile sends your cookies",
    "http.sslcert": "http.sslCert signs in with your certificate",
    "http.emptyauth": "http.emptyAuth signs in with your Kerberos ticket",
}


def find(root: Path, host_url: str) -> list[str]:
    """One sentence for each. Empty when every fetch and push under the worktree gets its token from Compass."""
    host = Url.parse(host_url)
    assert host is not None
    found = [*_netrc(host_url), *_environment()]
    for repository in _repositories(root):
        where = "" if repository == root else f"in {repository.relative_to(root)}, "
        try:
            problems = list(_Repository(Git(repository), host).bypasses())
        except AgentError as error:
            problems = [f"git's settings could not be checked ({error})"]
        found += [where + problem for problem in problems if problem not in found]
    return list(dict.fromkeys(found))


def _netrc(host_url: str) -> Iterator[str]:
    """Curl sends this login before git asks any helper, and git has no setting that stops it."""
    host = urlsplit(host_url).hostname or ""
    entry = re.compile(rf"""(?im)(?:^|\s)machine\s+"?{re.escape(host)}"?(?:\s|$)|^\s*default(?:\s|$)""")
    for file in (Path(os.environ.get("NETRC", "")), Path.home() / ".netrc"):
        if file.is_file() and os.access(file, os.R_OK):
            text = re.sub(r"(?m)^\s*#.*", "", file.read_text(encoding="utf-8", errors="replace"))
            if entry.search(text):
                yield f"{short_path(file)} has a login for {host}, which git sends first. Remove it"


def _environment() -> Iterator[str]:
    if os.environ.get("GIT_SSL_CERT"):
        yield "GIT_SSL_CERT signs in with your certificate"


def _repositories(root: Path) -> Iterator[Path]:
    """The worktree, its submodules, and every repository or worktree that sits in it, ignored or not."""
    yield root
    git = Git(root)
    # Git lists an untracked repository as its folder, with a slash.
    untracked = git.attempt("ls-files", "-z", "--others").stdout.split("\0")
    for folder in (*git.submodules(), *(root / entry for entry in untracked if entry.endswith("/"))):
        if (folder / ".git").exists():
            yield from _repositories(folder)


class _Repository:
    def __init__(self, git: Git, host: Url) -> None:
        self.git = git
        self.host = host
        self.settings = git.settings()

    def bypasses(self) -> Iterator[str]:
        if self.host.origin not in git_config.served_urls(self.settings):
            if any(map(Url.parse, (url for remote in self.git.remotes().values() for url in remote.push))):
                yield "git does not ask Compass. Run `compass-agent connect` there with --git"
            return
        on_the_host = [f"{self.host.origin}/owner/name.git", *self._urls_with_own_settings()]
        for subject, text in self._destinations(on_the_host):
            url = Url.parse(text)
            if url is None:
                continue
            if url.scheme == "ssh":
                yield f"{subject} goes to {url.host} over ssh, with your key{self._rewritten_by(text)}"
            elif url.origin != self.host.origin:
                yield f"{subject} goes to {url.origin}, for which Compass has no token{self._rewritten_by(text)}"
            elif url.has_credentials:
                yield f"{subject} has a login in its URL{self._rewritten_by(text)}"
            else:
                on_the_host.append(text)
        for text in dict.fromkeys(on_the_host):
            yield from self._other_helpers(text)
            yield from self._http_logins(text)
        yield from self._submodules_to_clone()

    def _destinations(self, on_the_host: list[str]) -> Iterator[tuple[str, str]]:
        """Where git really goes, for each remote, each URL in a setting, and each URL of the host that it rewrites."""
        subjects = dict.fromkeys(on_the_host, f"a URL on {self.host.host}")
        for setting in self.settings:
            if _URL_KEY.fullmatch(setting.key) and Url.parse(setting.value):
                subjects[setting.value] = setting.key
            elif (base := _REWRITE_KEY.fullmatch(setting.key)) and any(
                map(self._is_on_the_host, (base[1], setting.value))
            ):
                subjects.setdefault(setting.value + "x", f"a URL on {self.host.host}")
        for name, remote in self.git.remotes(subjects).items():
            for url in (*remote.fetch, *remote.push):
                yield subjects.get(name, f"the remote {name}"), url

    def _rewritten_by(self, url: str) -> str:
        for setting in self.settings:
            if (
                (base := _REWRITE_KEY.fullmatch(setting.key))
                and url.startswith(base[1])
                and base[1] != f"{self.host.origin}/"
            ):
                rule = "pushInsteadOf" if setting.key.endswith("pushinsteadof") else "insteadOf"
                return f" (see {rule} in {_source(setting)})"
        return ""

    def _urls_with_own_settings(self) -> list[str]:
        """Settings such as `credential.https://github.com/acme.helper` apply to no other repository of the host."""
        patterns = [found[1] for setting in self.settings if (found := _FOR_A_URL.fullmatch(setting.key))]
        urls = [url for url in map(Url.parse, patterns) if url and url.origin == self.host.origin and url.path]
        return [f"{url.origin}/{url.path}" for url in urls]

    def _is_on_the_host(self, text: str) -> bool:
        url = Url.parse(text)
        return url is not None and url.host in (self.host.host, urlsplit(self.host.origin).hostname)

    def _other_helpers(self, url: str) -> Iterator[str]:
        """Has git look for credentials with each helper replaced by one that only says that it was asked."""
        helpers = [setting for setting in self.settings if _HELPER_KEY.fullmatch(setting.key)]
        stubs = [
            (helper.key, helper.value and f"!f() {{ echo asked {index} $(grep -c ^path=) >&2; }}; f")
            for index, helper in enumerate(helpers)
        ]
        settings = [("credential.helper", ""), *stubs, ("credential.helper", git_config.STOP)]
        trace = self.git.attempt("credential", "fill", settings=settings, stdin=f"url={url}\n\n").stderr
        asked = [(helpers[int(index)], paths != "0") for index, paths in re.findall(r"asked (\d+) (\d+)", trace)]
        for helper, has_path in asked:
            if git_config.is_helper(helper.value):
                if not has_path:
                    yield "credential.useHttpPath is turned off, so Compass is not told the repository"
            elif helper.value != git_config.STOP:
                yield f"another credential helper is set in {_source(helper)}, and can answer or keep the token"
        if not any(git_config.is_helper(helper.value) for helper, _ in asked):
            yield "an empty credential.helper discards Compass's helper"

    def _http_logins(self, url: str) -> Iterator[str]:
        entries = self.git.run("config", "--null", "--get-urlmatch", "http", url).split("\0")
        applied = {
            key: value for key, newline, value in (entry.partition("\n") for entry in entries) if value or not newline
        }
        for key, effect in _HTTP_LOGINS.items():
            if applied.get(key, "false").lower() not in ("false", "no", "off", "0", "auto"):
                yield effect
        # Git sends every header that applies, but tells only the last.
        for setting in self.settings if "http.extraheader" in applied else ():
            header = _HEADER_KEY.fullmatch(setting.key)
            if (
                header
                and re.match(r"(?i)\s*(authorization|cookie)\s*:", setting.value)
                and self._applies(header[1], url)
            ):
                yield f"http.extraHeader in {_source(setting)} sends a login"

    def _applies(self, pattern: str | None, url: str) -> bool:
        probe = [(f"compass.{pattern}.applies" if pattern else "compass.applies", "yes")]
        return bool(self.git.run("config", "--get-urlmatch", "compass.applies", url, settings=probe))

    def _submodules_to_clone(self) -> Iterator[str]:
        listed = self.git.attempt("config", "--file", ".gitmodules", "--null", "--get-regexp", r"\.path$").stdout
        paths = [entry.partition("\n")[2] for entry in listed.split("\0")[:-1]]
        for path in (path for path in paths if not (self.git.folder / path / ".git").exists()):
            yield f"the submodule {path} will be cloned with your credentials. Run `connect --git` again after that"


def _source(setting: Setting) -> str:
    return short_path(Path(setting.origin)) if setting.origin else "the environment (GIT_CONFIG_*)"
