"""Shallow lists of a repository's issues and pull requests, and of a pull request's files."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, RootModel

from compass.refs import Ref
from forge.observations import ForgeState
from forge.providers.github import payloads
from forge.providers.github.api import PAGE_SIZE, GitHubApi
from forge.providers.github.queries import PAGE_INFO, REPOSITORY
from forge.providers.replies import CamelShape, Page, Reply
from forge.providers.types import (
    Authorize,
    ChangedFile,
    FileListing,
    ListedIssue,
    ListedPullRequest,
    Listing,
    RepositoryInfo,
    paths_under,
)

ROWS = 30
MOST_FILES = 3000
STATES = {"open": ["OPEN"], "closed": ["CLOSED", "MERGED"], "merged": ["MERGED"], "all": None}

# Newest first, and not by update, so that a row does not change pages when someone touches it.
TOUCHING = f"""
query Touching(
  $owner: String!, $name: String!, $states: [PullRequestState!], $first: Int!, $after: String, $files: Boolean!
) {{
  repository(owner: $owner, name: $name) {{
    {REPOSITORY}
    pullRequests(states: $states, first: $first, after: $after, orderBy: {{field: CREATED_AT, direction: DESC}}) {{
      {PAGE_INFO}
      nodes {{
        number title url state isDraft headRefName baseRefName updatedAt changedFiles author {{ __typename login }}
        files(first: 100) @include(if: $files) {{ {PAGE_INFO} nodes {{ path }} }}
      }}
    }}
  }}
}}
"""
MORE_FILES = f"""
query MoreFiles($owner: String!, $name: String!, $number: Int!, $after: String!) {{
  repository(owner: $owner, name: $name) {{
    pullRequest(number: $number) {{ files(first: 100, after: $after) {{ {PAGE_INFO} nodes {{ path }} }} }}
  }}
}}
"""


class _Repository(BaseModel):
    id: int
    full_name: payloads.RepoName
    default_branch: str


class _User(BaseModel):
    login: str


class _Listed(BaseModel):
    number: payloads.Number
    html_url: str
    title: str
    state: Literal["open", "closed"]
    user: _User | None
    updated_at: AwareDatetime

    def basics(self, repo: str) -> dict[str, Any]:
        named = {"ref": str(Ref(repo, self.number)), "url": self.html_url, "title": self.title}
        return named | {"author": self.user.login if self.user else "", "updated_at": self.updated_at}


class _Issue(_Listed):
    labels: list[payloads.Named]
    pull_request: Any = None

    def listed(self, repo: str) -> ListedIssue:
        labels = tuple(label.name for label in self.labels)
        return ListedIssue(**self.basics(repo), state=ForgeState(self.state), labels=labels)


class _Branch(BaseModel):
    ref: str


class _PullRequest(_Listed):
    draft: bool = False
    merged_at: AwareDatetime | None
    head: _Branch
    base: _Branch

    def listed(self, repo: str) -> ListedPullRequest:
        state = ForgeState.MERGED if self.merged_at else ForgeState(self.state)
        return ListedPullRequest(
            **self.basics(repo), state=state, draft=self.draft, head_branch=self.head.ref, base_branch=self.base.ref
        )


class _File(BaseModel):
    filename: str
    previous_filename: str | None = None
    status: str
    additions: int
    deletions: int

    def changed(self) -> ChangedFile:
        rest = self.model_dump(include={"status", "additions", "deletions"})
        return ChangedFile(path=self.filename, previous_path=self.previous_filename, **rest)


class _Path(CamelShape):
    path: str


class _Candidate(CamelShape):
    number: payloads.Number
    title: str
    url: str
    state: Literal["OPEN", "CLOSED", "MERGED"]
    is_draft: bool
    head_ref_name: str
    base_ref_name: str
    updated_at: AwareDatetime
    changed_files: int
    author: payloads.Actor | None
    files: Page[_Path] | None = None

    def listed(self, repo: str, matched: tuple[str, ...], incomplete: bool) -> ListedPullRequest:
        return ListedPullRequest(
            **self.model_dump(include={"url", "title", "updated_at"}),
            ref=str(Ref(repo, self.number)),
            author=self.author.login if self.author else "",
            state=ForgeState(self.state.lower()),
            draft=self.is_draft,
            head_branch=self.head_ref_name,
            base_branch=self.base_ref_name,
            matched_paths=matched,
            files_incomplete=incomplete,
        )


def get_repository(api: GitHubApi, repo: str) -> RepositoryInfo:
    found = api.get(repo, "").read(_Repository)
    return RepositoryInfo(found.full_name, str(found.id), found.default_branch)


def get_checked(api: GitHubApi, repo: str, path: str, authorize: Authorize, **params: str | int) -> tuple[Reply, str]:
    """Returns the reply, once authorized, and the repository's present name. Only a redirect costs a second request."""
    reply = api.get(repo, path, expects_link=False, **params)
    if not reply.redirected:
        authorize(repo, "")
        return reply, repo
    now = get_repository(api, repo)
    authorize(now.name, now.forge_id)
    return reply, now.name


@dataclass(frozen=True)
class Lists:
    api: GitHubApi
    repo: str
    authorize: Authorize

    def issues(self, state: str, labels: Sequence[str], page: int) -> Listing[ListedIssue]:
        """GitHub counts pull requests towards a page, so one can be short, or even empty, and not be the last."""
        filters = {"state": state} | ({"labels": ",".join(labels)} if labels else {})
        reply, repo = self._page("/issues", page, PAGE_SIZE // 2, **filters)
        found = reply.read(RootModel[list[_Issue]]).root
        return Listing([each.listed(repo) for each in found if each.pull_request is None], bool(reply.next_url))

    def pull_requests(self, state: str, page: int, commit: str | None = None) -> Listing[ListedPullRequest]:
        if commit:
            reply, repo = self._page(f"/commits/{commit}/pulls", page, ROWS)
        else:
            reply, repo = self._page("/pulls", page, ROWS, state="closed" if state == "merged" else state)
        found = [each.listed(repo) for each in reply.read(RootModel[list[_PullRequest]]).root]
        wanted = STATES[state]
        return Listing([each for each in found if not wanted or each.state.upper() in wanted], bool(reply.next_url))

    def touching(self, paths: Sequence[str], state: str, page: int) -> Listing[ListedPullRequest]:
        """A page looks through 100 pull requests."""
        cursor, passed = None, 0
        candidates: list[_Candidate] = []
        while passed < page * PAGE_SIZE and (cursor or not passed):
            reached, most = passed >= (page - 1) * PAGE_SIZE, PAGE_SIZE - passed % PAGE_SIZE
            reply = self.api.page_query(
                self.repo, TOUCHING, most=most, states=STATES[state], after=cursor, files=reached
            )
            repository = reply.read(payloads.Repository, "data", "repository")
            self.authorize(repository.name_with_owner, str(repository.database_id))
            listed = reply.read(Page[_Candidate], "data", "repository", "pullRequests")
            candidates += listed.nodes if reached else []
            cursor, passed = listed.next_cursor, passed + max(len(listed.nodes), 1)
        found = []
        for candidate in candidates:
            files = self._paths_of(candidate)
            matched = paths_under(paths, files)
            if (incomplete := len(files) < candidate.changed_files) or matched:
                found.append(candidate.listed(repository.name_with_owner, matched, incomplete))
        return Listing(found, cursor is not None)

    def files(self, number: int, page: int) -> FileListing:
        reply, _ = self._page(f"/pulls/{number}/files", page, PAGE_SIZE)
        files = [file.changed() for file in reply.read(RootModel[list[_File]]).root]
        capped = bool(files) and (page - 1) * PAGE_SIZE + len(files) >= MOST_FILES
        return FileListing(files, bool(reply.next_url), capped)

    def _page(self, path: str, page: int, size: int, **filters: str) -> tuple[Reply, str]:
        return get_checked(self.api, self.repo, path, self.authorize, per_page=size, page=page, **filters)

    def _paths_of(self, candidate: _Candidate) -> list[str]:
        paths: list[str] = []
        page = candidate.files
        while page and page.nodes:
            paths += [file.path for file in page.nodes]
            if not page.next_cursor or len(paths) >= MOST_FILES:
                break
            reply = self.api.whole_query(self.repo, MORE_FILES, number=candidate.number, after=page.next_cursor)
            page = reply.read(Page[_Path], "data", "repository", "pullRequest", "files")
        return paths
