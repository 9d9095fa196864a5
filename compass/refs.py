"""The grammar of refs: `ENG-12` names a tracker issue, `acme/api#7` an issue or pull request on a code host."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

MAX_LENGTH = 200
MAX_NUMBER = 2**53 - 1  # The largest integer that every JSON reader keeps exact.
LINEAR_HOST = "linear.app"

_TEAM = re.compile(r"[A-Z][A-Z0-9]{1,9}")
_TRACKER_REF = re.compile(r"(?P<team>[A-Za-z0-9]+)-(?P<number>[0-9]+)")
_FORGE_REF = re.compile(r"(?P<owner>[A-Za-z0-9_.-]+)/(?P<name>[A-Za-z0-9_.-]+)#(?P<number>[0-9]+)")
_BARE_NUMBER = re.compile(r"(?:[A-Za-z0-9_.-]*#)?(?P<number>[0-9]+)")
_LINEAR_PATH = re.compile(r"/[^/]+/issue/(?P<key>[^/]+)(?:/.*)?")

# Every alternative starts at a boundary and never gives characters back, so scanning is linear.
_PROSE = re.compile(
    r"""
      (?: (?<![A-Za-z0-9+]) [A-Za-z][A-Za-z0-9+]*+ :// | \b www\. ) \S*+
    | (?<![\w./#@-]) (?P<ref>
          [\w.-]++ / [\w.-]++ \# [0-9]++
        | [A-Z0-9]++ - [0-9]++
      ) (?! \w | [-.] \w | @ )
    """,
    re.VERBOSE | re.ASCII,
)


class BadRef(ValueError):
    """The message says what is wrong and shows the right form."""


def is_repository(name: str) -> bool:
    """Tells `owner/name`, which is on a code host, from a team's key."""
    return "/" in name


class Ref(NamedTuple):
    repo: str
    """`owner/name` in lower case, or a team key."""
    number: int

    @classmethod
    def from_stored(cls, stored: str) -> "Ref":
        """Splits a ref that is already in its stored form, without checking it again."""
        repo, _, number = stored.rpartition("#" if "#" in stored else "-")
        return cls(repo, int(number))

    @property
    def on_github(self) -> bool:
        """Deprecated, since it is true on any code host. Use `is_repository(ref.repo)`."""
        return is_repository(self.repo)

    def __str__(self) -> str:
        return f"{self.repo}{'#' if is_repository(self.repo) else '-'}{self.number}"


class Span(NamedTuple):
    start: int
    end: int
    ref: Ref


class Site(NamedTuple):
    """A code host's web site."""

    url: str
    pull_request_path: str = "pull"
    repos: frozenset[str] = frozenset()
    """The repositories known to be on it."""

    def ref_at(self, address: SplitResult) -> tuple[str, str] | None:
        """Returns the repository and the number, if this is the address of an issue or pull request here."""
        own = urlsplit(self.url)
        path = rf"{re.escape(own.path)}/([^/]+/[^/]+)/(?:issues|{self.pull_request_path})/([0-9]+)(?:/.*)?"
        match = re.fullmatch(path, address.path) if _host(address) == _host(own) else None
        return (match[1], match[2]) if match else None


@dataclass(frozen=True)
class Grammar:
    """How one tenant's refs are read and linked."""

    github_url: str = "https://github.com"
    teams: frozenset[str] = frozenset()
    """Keys of the subscribed Linear teams."""
    linear_workspace: str = ""
    """The Linear organisation's `urlKey`."""
    code_hosts: tuple[Site, ...] = ()
    """The first has every repository that no other lists. If there are none, that site is at `github_url`."""

    @property
    def sites(self) -> tuple[Site, ...]:
        return self.code_hosts or (Site(self.github_url),)

    def site_of(self, repo: str) -> Site:
        return next((site for site in self.sites if repo in site.repos), self.sites[0])

    def parse(self, text: str) -> Ref:
        """Reads a whole string by the strict grammar."""
        if len(text) > MAX_LENGTH:
            raise BadRef(f"A ref has at most {MAX_LENGTH} characters.")
        if match := _FORGE_REF.fullmatch(text):
            if not match["owner"].strip(".") or not match["name"].strip("."):
                raise BadRef(f"{text!r} is not a ref: an owner or repository cannot be only dots.")
            return _numbered(f"{match['owner']}/{match['name']}".lower(), match["number"])
        if match := _TRACKER_REF.fullmatch(text):
            if self._is_team(match["team"]):
                return _numbered(match["team"], match["number"])
            if self._is_team(match["team"].upper()):
                raise BadRef(f"{text!r} is not a ref. Write the team key in capitals: {text.upper()}.")
        if match := _BARE_NUMBER.fullmatch(text):
            raise BadRef(f"{text!r} does not say which repository. Write owner/repo#{match['number']}.")
        raise BadRef(f"{text!r} is not a ref. Write one like ENG-12 or owner/repo#12.")

    def tidy(self, text: str) -> Ref:
        """Reads a ref field, allowing for what people paste: space, an address, a known team in lower case."""
        text = text.strip()
        if "://" in text or text.count("/") > 1:
            text = self._from_address(text)
        if text.isascii() and text.upper().rpartition("-")[0] in self.teams:
            text = text.upper()
        return self.parse(text)

    def scan(self, prose: str) -> Iterator[Span]:
        """Finds refs in running text, passing over addresses and anything glued to a longer word."""
        for match in _PROSE.finditer(prose):
            if match["ref"]:
                try:
                    yield Span(match.start(), match.end(), self.parse(match["ref"]))
                except BadRef:
                    continue

    def url(self, ref: Ref) -> str | None:
        """Returns the ref's address, or None for a key of no subscribed team, which may be a word like `UTF-8`."""
        if is_repository(ref.repo):
            return f"{self.site_of(ref.repo).url}/{ref.repo}/issues/{ref.number}"  # A pull request's redirects.
        if ref.repo in self.teams and self.linear_workspace:
            return f"https://{LINEAR_HOST}/{self.linear_workspace}/issue/{ref}"
        return None

    def _is_team(self, key: str) -> bool:
        return key in self.teams or _TEAM.fullmatch(key) is not None

    def _from_address(self, text: str) -> str:
        hosts = ", ".join(urlsplit(site.url).netloc.lower() for site in self.sites)
        refusal = BadRef(
            f"{text[:MAX_LENGTH]!r} is neither a ref nor the address of an issue or pull request on "
            f"{hosts} or {LINEAR_HOST}. Write one like ENG-12 or owner/repo#12."
        )
        try:
            address = urlsplit(text if "://" in text else f"https://{text}")
        except ValueError:
            raise refusal from None
        if address.scheme not in ("http", "https"):
            raise refusal
        for site in self.sites:
            if found := site.ref_at(address):
                repo, number = found
                if (meant := self.site_of(repo.lower())) != site:
                    raise BadRef(f"{repo} means a repository on {meant.url}. Subscribe the one on {site.url} first.")
                return f"{repo}#{number}"
        if _host(address) == LINEAR_HOST and (match := _LINEAR_PATH.fullmatch(address.path)):
            return match["key"].upper()
        raise refusal


def _host(address: SplitResult) -> str:
    return address.netloc.lower().removeprefix("www.")


def _numbered(repo: str, digits: str) -> Ref:
    if not 1 <= int(digits) <= MAX_NUMBER:
        raise BadRef(f"The number in a ref runs from 1 to {MAX_NUMBER}, not {digits}.")
    return Ref(repo, int(digits))
