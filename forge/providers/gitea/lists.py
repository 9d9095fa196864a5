"""Shallow lists of a repository's issues and pull requests, and of a pull request's files."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from compass.refs import Ref
from forge.observations import ForgeState
from forge.providers.gitea.api import GiteaApi
from forge.providers.gitea.payloads import File, Issue, Numbered, PullRequest, Repository
from forge.providers.types import ChangedFile, FileListing, ListedIssue, ListedPullRequest, Listing, paths_under

FILE_STATUSES = {"changed": "modified", "deleted": "removed"}
"""Where Gitea's word differs from the one that the tools use."""


class _Commit(BaseModel):
    sha: str


@dataclass(frozen=True)
class Lists:
    api: GiteaApi
    repository: Repository

    def issues(self, state: str, labels: Sequence[str], page: int) -> Listing[ListedIssue]:
        """Filters by label again, because Gitea ignores a label that it does not know."""
        if self.repository.internal_tracker is None:
            return Listing([], False)
        path = f"{self.repository.path}/issues"
        found = self.api.page(Issue, path, page, type="issues", state=state, labels=",".join(labels))
        rows = [
            ListedIssue(**self._basics(issue), title=issue.title, state=ForgeState(issue.state), labels=names)
            for issue in found.items
            if {*map(str.lower, labels)} <= {*map(str.lower, names := issue.label_names)}
        ]
        return Listing(rows, found.more)

    def pull_requests(self, state: str, paths: Sequence[str], commit: str, page: int) -> Listing[ListedPullRequest]:
        """Gitea searches by neither path nor commit, so each costs a request for every pull request of the page."""
        if not self.repository.lists_pull_requests:
            return Listing([], False)
        asked = "closed" if state == "merged" else state
        found = self.api.page(PullRequest, f"{self.repository.path}/pulls", page, state=asked)
        rows = []
        for pull in found.items:
            if (state == "merged" and not pull.merged) or (commit and not self._has_commit(pull, commit)):
                continue
            files = self.api.every(File, self._path(pull.number, "files")) if paths else ()
            if (matched := paths_under(paths, (file.filename for file in files))) or not paths:
                rows.append(self._listed(pull, matched))
        return Listing(rows, found.more)

    def files(self, number: int, page: int) -> FileListing:
        found = self.api.page(File, self._path(number, "files"), page)
        files = [
            ChangedFile(
                **file.model_dump(include={"additions", "deletions"}),
                path=file.filename,
                previous_path=file.previous_filename or None,
                status=FILE_STATUSES.get(file.status, file.status),
            )
            for file in found.items
        ]
        return FileListing(files, found.more)

    def _has_commit(self, pull: PullRequest, commit: str) -> bool:
        if any(sha and sha.startswith(commit) for sha in (pull.head.sha, pull.merge_commit_sha)):
            return True
        commits = self.api.every(_Commit, self._path(pull.number, "commits"), verification="false", files="false")
        return any(each.sha.startswith(commit) for each in commits)

    def _listed(self, pull: PullRequest, matched: tuple[str, ...]) -> ListedPullRequest:
        return ListedPullRequest(
            **self._basics(pull),
            title=pull.plain_title,
            state=pull.forge_state,
            draft=pull.draft,
            head_branch=pull.head.label,
            base_branch=pull.base.label,
            matched_paths=matched,
        )

    def _basics(self, item: Numbered) -> dict[str, Any]:
        ref = Ref(self.repository.full_name, item.number)
        return {"ref": str(ref), "url": item.html_url, "author": item.author, "updated_at": item.updated_at}

    def _path(self, number: int, part: str) -> str:
        return f"{self.repository.path}/pulls/{number}/{part}"
