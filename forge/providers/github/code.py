"""A pull request's code on GitHub."""

import json
from dataclasses import dataclass
from itertools import islice
from typing import Literal, Self

from pydantic import BaseModel, Field, RootModel

from compass.refs import Ref
from forge.observations import ForgeState
from forge.providers.code import (
    LARGEST_DIFF_BYTES,
    Blob,
    Commit,
    Head,
    HeadMovedError,
    MergeMethod,
    RawDiff,
    Sha,
    TreeEntry,
    allowed_methods,
)
from forge.providers.errors import PermanentError, RetryableError, TimedOutError
from forge.providers.github import payloads
from forge.providers.github.api import GitHubApi
from forge.providers.github.queries import REPOSITORY
from forge.providers.github.writes import WITH_CONTENTS
from forge.providers.types import Authorize

PAGES_OF_FILES = 10

HEAD = f"""
query Head($owner: String!, $name: String!, $number: Int!) {{
  repository(owner: $owner, name: $name) {{
    {REPOSITORY} mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed viewerDefaultMergeMethod
    pullRequest(number: $number) {{
      id url state headRefOid baseRefOid baseRefName changedFiles viewerDidAuthor
      mergeStateStatus isMergeQueueEnabled isInMergeQueue
    }}
  }}
}}
"""
ENQUEUE = """
mutation Enqueue($id: ID!, $head: GitObjectID!) {
  done: enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { mergeQueueEntry { id } }
}
"""


class _PullRequest(payloads.Identified):
    url: str = Field(pattern="^https?://")
    state: Literal["OPEN", "CLOSED", "MERGED"]
    head_ref_oid: Sha
    base_ref_oid: Sha
    base_ref_name: str
    changed_files: int
    viewer_did_author: bool
    merge_state_status: payloads.Word
    is_merge_queue_enabled: bool
    is_in_merge_queue: bool


class _Repository(payloads.Repository):
    merge_commit_allowed: bool
    squash_merge_allowed: bool
    rebase_merge_allowed: bool
    viewer_default_merge_method: payloads.Word
    pull_request: _PullRequest

    def head(self, number: int) -> Head:
        pull = self.pull_request
        allowed = {
            MergeMethod.MERGE: self.merge_commit_allowed,
            MergeMethod.SQUASH: self.squash_merge_allowed,
            MergeMethod.REBASE: self.rebase_merge_allowed,
        }
        return Head(
            ref=Ref(self.name_with_owner, number),
            url=pull.url,
            sha=pull.head_ref_oid,
            base_branch=pull.base_ref_name,
            state=ForgeState(pull.state.lower()),
            own=pull.viewer_did_author,
            methods=allowed_methods(allowed, self.viewer_default_merge_method),
            has_queue=pull.is_merge_queue_enabled,
            queued=pull.is_in_merge_queue,
            blocked={"unknown": None, "blocked": True, "behind": True}.get(pull.merge_state_status, False),
        )


class _File(BaseModel):
    filename: str
    previous_filename: str | None = None
    status: str
    changes: int
    patch: str | None = None

    def as_git_diff(self) -> str:
        """GitHub sends no patch for a large file. A hunk that breaks off has it listed as too large."""
        name = self.filename
        lines = [f"diff --git {_quoted(f'a/{name}')} {_quoted(f'b/{name}')}"]
        lines += {"added": ["new file mode 100644"], "removed": ["deleted file mode 100644"]}.get(self.status, [])
        if self.previous_filename:
            lines += [f"rename from {_quoted(self.previous_filename)}", f"rename to {_quoted(name)}"]
        if self.patch or self.changes:
            lines.append(self.patch or "@@ -1 +1 @@")
        return "\n".join(lines) + "\n"


class _Comparison(BaseModel):
    files: list[_File] = []


class _Message(BaseModel):
    message: str


class _Commit(BaseModel):
    sha: Sha
    commit: _Message


class _Tree(BaseModel):
    tree: list[TreeEntry]


class _Merged(BaseModel):
    merged: Literal[True]


@dataclass(frozen=True)
class GitHubCode:
    api: GitHubApi
    head: Head
    _pull: _PullRequest

    @classmethod
    def read(cls, api: GitHubApi, ref: Ref, authorize: Authorize) -> Self:
        found = api.whole_query(ref.repo, HEAD, number=ref.number).read(_Repository, "data", "repository")
        authorize(found.name_with_owner, str(found.database_id))
        return cls(api, found.head(ref.number), found.pull_request)

    def diff(self) -> RawDiff:
        """Compares two commits, which no push can change. Past its limits, GitHub gives only the list of files."""
        try:
            reply = self.api.download(
                self.head.ref.repo, self._comparison(self.head.sha), "application/vnd.github.diff", LARGEST_DIFF_BYTES
            )
        except (PermanentError, TimedOutError):
            return self._diff_from_files()
        found = RawDiff.of(reply.body)
        is_whole = found.cut or f"\n{found.text}".count("\ndiff --git ") >= self._pull.changed_files
        return found if is_whole else self._diff_from_files()

    def commits(self) -> list[Commit]:
        pages = self.api.rest_pages(self.head.ref.repo, f"/pulls/{self.head.ref.number}/commits")
        found = [each for page in pages for each in page.read(RootModel[list[_Commit]]).root]
        return [Commit(each.sha, each.commit.message.partition("\n")[0]) for each in found]

    def paths_at(self, commit: str) -> set[str]:
        files = self.api.get(self.head.ref.repo, self._comparison(commit)).read(_Comparison).files
        return {path for file in files for path in (file.filename, file.previous_filename) if path}

    def folder(self, sha: str) -> list[TreeEntry]:
        return self.api.get(self.head.ref.repo, f"/git/trees/{sha}").read(_Tree).tree

    def file(self, sha: str) -> bytes:
        return self.api.get(self.head.ref.repo, f"/git/blobs/{sha}").read(Blob).data

    def merge(self, method: MergeMethod) -> None:
        """Does not use the asynchronous route, which would also merge the pull requests below one in a stack."""
        repo, number = self.head.ref
        try:
            body = {"sha": self.head.sha, "merge_method": method}
            self.api.rest("PUT", repo, f"/pulls/{number}/merge", json=body).read(_Merged)
        except PermanentError as refusal:
            raise (HeadMovedError(str(refusal)) if refusal.status == 409 else refusal) from None

    def enqueue(self) -> None:
        try:
            reply = self.api.mutate(
                self.head.ref.repo, ENQUEUE, needs=WITH_CONTENTS, id=self._pull.id, head=self.head.sha
            )
        except PermanentError as refusal:  # No code tells a moved head from the other reasons.
            raise (HeadMovedError(str(refusal)) if self._has_moved() else refusal) from None
        reply.read(payloads.Identified, "data", "done", "mergeQueueEntry")

    def _comparison(self, commit: str) -> str:
        return f"/compare/{self._pull.base_ref_oid}...{commit}"

    def _diff_from_files(self) -> RawDiff:
        files: list[_File] = []
        pages = self.api.rest_pages(self.head.ref.repo, f"/pulls/{self.head.ref.number}/files")
        for page in islice(pages, PAGES_OF_FILES):
            files += page.read(RootModel[list[_File]]).root
            if sum(len(file.patch or "") for file in files) > LARGEST_DIFF_BYTES:
                break
        if self._has_moved():
            raise RetryableError(f"{self.head.ref} was pushed to while its files were read.")
        text = "".join(file.as_git_diff() for file in files)
        return RawDiff.of(text.encode()[:LARGEST_DIFF_BYTES], cut=len(files) < self._pull.changed_files)

    def _has_moved(self) -> bool:
        return self.read(self.api, self.head.ref, lambda *_: None).head.sha != self.head.sha


def _quoted(path: str) -> str:
    """JSON's escapes for quotes, backslashes and line ends are git's too."""
    return json.dumps(path, ensure_ascii=False)
