"""A pull request's code on Gitea."""

import time
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import BaseModel

from compass.core.errors import Unimplemented
from compass.refs import Ref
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
)
from forge.providers.errors import PermanentError, RetryableError
from forge.providers.gitea.api import GiteaApi
from forge.providers.gitea.payloads import PullRequest, Repository, null_as_empty

TRIES = 10
PAUSE_SECONDS = 0.5
"""Between tries, while Gitea works a push through."""


class _Object(BaseModel):
    sha: Sha


class _GitRef(BaseModel):
    object: _Object


class _Message(BaseModel):
    message: str


class _Path(BaseModel):
    filename: str


class _Commit(_Object):
    commit: _Message
    files: Annotated[list[_Path], null_as_empty] = []


class _Comparison(BaseModel):
    commits: Annotated[list[_Commit], null_as_empty]


@dataclass(frozen=True)
class GiteaCode:
    api: GiteaApi
    head: Head
    _merge_base: str

    @classmethod
    def read(cls, api: GiteaApi, repository: Repository, number: int) -> Self:
        """Gitea gives the branch's tip as the head even after a merge, when later commits are no part of it."""
        pull, ref = api.get(f"{repository.path}/pulls/{number}").read(PullRequest), Ref(repository.full_name, number)
        head = Head(
            ref=ref,
            url=pull.html_url,
            sha=pull.head.sha if pull.state == "open" else _copied_head(api, ref),
            base_branch=pull.base.label,
            state=pull.forge_state,
            own=pull.post(api.own_id).own,
            methods=repository.merge_methods,
        )
        return cls(api, head, pull.merge_base)

    def diff(self) -> RawDiff:
        """The diff is of Gitea's own copy of the branch, which follows a push a moment after the head does."""
        for _ in range(TRIES):
            if self._copy_is_at_head():
                reply = self.api.download(f"{self._pull}.diff", keep_first=LARGEST_DIFF_BYTES)
                if self._copy_is_at_head():
                    return RawDiff.of(reply.body)
                break
            time.sleep(PAUSE_SECONDS)
        raise RetryableError(f"Gitea is still taking in a push to {self.head.ref}.")

    def commits(self) -> list[Commit]:
        found = self.api.every(_Commit, f"{self._pull}/commits", verification="false", files="false")
        return [Commit(each.sha, each.commit.message.partition("\n")[0]) for each in found][::-1]

    def paths_at(self, commit: str) -> set[str]:
        found = self.api.get(f"{self._repo}/compare/{self._merge_base}...{commit}").read(_Comparison)
        return {file.filename for each in found.commits for file in each.files}

    def folder(self, sha: str) -> list[TreeEntry]:
        return list(self.api.every(TreeEntry, f"{self._repo}/git/trees/{sha}", under="tree"))

    def file(self, sha: str) -> bytes:
        return self.api.get(f"{self._repo}/git/blobs/{sha}").read(Blob).data

    def merge(self, method: MergeMethod) -> None:
        """Without `force_merge`, Gitea holds an administrator to the rules too."""
        body = {"Do": method.replace("_", "-"), "head_commit_id": self.head.sha}
        for _ in range(TRIES):
            try:
                self.api.write("POST", f"{self._pull}/merge", body)
                return
            except PermanentError as refusal:
                if "head out of date" in str(refusal):
                    raise HeadMovedError(str(refusal)) from None
                if "try again later" not in str(refusal):
                    raise
            time.sleep(PAUSE_SECONDS)
            self.api.get(self._pull)  # Looking at it restarts a check that Gitea has put off.
        raise PermanentError(f"Gitea is still checking {self.head.ref} for conflicts, or has found some.")

    def enqueue(self) -> None:
        raise Unimplemented("Gitea has no merge queue.")

    @property
    def _repo(self) -> str:
        return f"/repos/{self.head.ref.repo}"

    @property
    def _pull(self) -> str:
        return f"{self._repo}/pulls/{self.head.ref.number}"

    def _copy_is_at_head(self) -> bool:
        return _copied_head(self.api, self.head.ref) == self.head.sha


def _copied_head(api: GiteaApi, ref: Ref) -> str:
    found = api.unpaged(_GitRef, f"/repos/{ref.repo}/git/refs/pull/{ref.number}/head")
    return found[0].object.sha if found else ""
