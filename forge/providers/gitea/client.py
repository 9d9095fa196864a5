"""Gitea as a `CodeHost`. The protocol documents each method, and the neighbouring modules make the requests."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import takewhile

from django.utils import timezone

from compass.core.errors import Unimplemented
from compass.refs import Ref
from forge.models import Level
from forge.providers.base import CodeHost
from forge.providers.errors import NotFoundError
from forge.providers.gitea import account, diagnosis, logs, reviews
from forge.providers.gitea.code import GiteaCode
from forge.providers.gitea.comments import GiteaComments
from forge.providers.gitea.lists import Lists
from forge.providers.gitea.payloads import Authored, Issue, Numbered, PullRequest, Repository, User
from forge.providers.gitea.reader import RowReader
from forge.providers.gitea.writes import Writes
from forge.providers.types import (
    AccessProblem,
    Authorize,
    FileListing,
    GitToken,
    IssueFields,
    Item,
    LineComment,
    ListedIssue,
    ListedPullRequest,
    ListedRepository,
    Listing,
    LogTail,
    Post,
    PostKey,
    RepositoryInfo,
    Standing,
    ThreadDetail,
    Workspace,
)

NO_GIT_TOKENS = "Gitea has no short-lived tokens for one repository, so git needs its own key or token there."
NO_RESOLVING = "Gitea's API cannot resolve a thread. Ask the reviewer to resolve it."


class Gitea(RowReader, CodeHost):
    def check_credentials(self) -> None:
        self.api.get("/user").read(User)

    def check_access(self, repo: str, *, to_comment: bool) -> AccessProblem | None:
        return diagnosis.find_problem(self.api, repo)

    def look_up(self, repos: Sequence[str]) -> Workspace:
        self.check_credentials()  # A public repository would be found without them.
        found = {repo: self.get_repository(repo) for repo in repos}
        problems = {repo: problem for repo in repos if (problem := diagnosis.find_problem(self.api, repo))}
        return Workspace(found, problems=problems)

    def standing(self) -> Standing:
        return account.standing(self.api)

    def list_repositories(self) -> Iterator[ListedRepository]:
        return account.repositories(self.api)

    def get_repository(self, repo: str) -> RepositoryInfo:
        return self.api.repository(repo).info()

    def get_item(self, ref: Ref, authorize: Authorize) -> Item:
        asked_at, repository = timezone.now(), self._authorized(ref.repo, authorize)
        found = self.issue_or_pull_request(repository, ref.number)
        ref, post = Ref(repository.full_name, found.number), found.post(self.api.own_id)
        if isinstance(found, Issue):
            return Item(ref=ref, post=post, observation=found.observation(repository, asked_at))
        return Item(ref=ref, post=post, is_pull_request=True, draft=found.draft)

    def list_issues(
        self, repo: str, *, state: str, labels: Sequence[str], page: int, authorize: Authorize
    ) -> Listing[ListedIssue]:
        return Lists(self.api, self._authorized(repo, authorize)).issues(state, labels, page)

    def list_comments(self, ref: Ref, page: int, size: int, authorize: Authorize) -> Listing[Post]:
        return _newest_first(self.comments_on(self.get_item(ref, authorize)).posts(), page, size)

    def create_issue(self, repository: RepositoryInfo, key: PostKey, fields: IssueFields) -> Ref:
        return Writes(self.api, repository.name).create_issue(fields)

    def find_created(self, repo: str, key: PostKey, *, since: datetime, head_branch: str) -> Ref | None:
        shape: type[Numbered] = PullRequest if head_branch else Issue
        path = f"/repos/{repo}/{'pulls' if head_branch else 'issues'}"
        recent = takewhile(lambda item: item.created_at >= since, self.api.every(shape, path, state="all"))
        numbers = [item.number for item in recent if key.marks(item.post(self.api.own_id))]
        return Ref(repo, min(numbers)) if numbers else None

    def update_issue(self, issue: Item, fields: IssueFields) -> None:
        Writes(self.api, issue.ref.repo).update_issue(issue.ref.number, fields)

    def comments_on(self, item: Item) -> GiteaComments:
        return GiteaComments(self.api, item.ref)

    def locate_comments(self, ref: Ref) -> GiteaComments:
        if (found := self.trace(ref)) is None:
            raise NotFoundError(f"Gitea has no {ref}, or Compass's account cannot see it.")
        return GiteaComments(self.api, found)

    def list_pull_requests(
        self, repo: str, *, state: str, paths: Sequence[str], commit_sha: str, page: int, authorize: Authorize
    ) -> Listing[ListedPullRequest]:
        return Lists(self.api, self._authorized(repo, authorize)).pull_requests(state, paths, commit_sha, page)

    def list_files(self, ref: Ref, page: int, authorize: Authorize) -> FileListing:
        return Lists(self.api, self._authorized(ref.repo, authorize)).files(ref.number, page)

    def get_check_log(self, repo: str, check_run_id: int, max_bytes: int, authorize: Authorize) -> LogTail:
        return logs.read_tail(self.api, self._authorized(repo, authorize), check_run_id, max_bytes)

    def create_pull_request(self, repo: str, *, title: str, body: str, head: str, base: str, draft: bool) -> Ref:
        return Writes(self.api, repo).create_pull_request(title=title, body=body, head=head, base=base, draft=draft)

    def update_pull_request(self, pull_request: Item, fields: Mapping[str, str]) -> None:
        repo, number = pull_request.ref
        Writes(self.api, repo).update_pull_request(number, fields, draft=pull_request.draft)

    def set_ready(self, pull_request: Item, ready: bool) -> None:
        Writes(self.api, pull_request.ref.repo).set_ready(pull_request.ref.number, ready)

    def list_reviews(self, ref: Ref) -> list[Post]:
        return [review.post(self.api.own_id) for review in reviews.submitted(reviews.read(self.api, _path(ref)))]

    def list_threads(self, ref: Ref) -> list[ThreadDetail]:
        return [
            ThreadDetail(
                thread=first.thread(),
                line=first.position or first.original_position or None,
                comment_count=1 + len(replies),
                posts=[comment.post(self.api.own_id) for comment in (first, *replies[-4:])],
            )
            for first, *replies in reviews.threads(self.api, _path(ref), reviews.read(self.api, _path(ref)))
        ]

    def list_thread_comments(
        self, pull_request: Item, thread_id: str, page: int, size: int, *, or_review: bool
    ) -> Listing[Post]:
        path = _path(pull_request.ref)
        found = reviews.submitted(reviews.read(self.api, path))
        threads: list[Sequence[Authored]] = [*reviews.threads(self.api, path, found)]
        threads += [[review] for review in found if or_review]
        for comments in threads:
            if (posts := [comment.post(self.api.own_id) for comment in comments])[0].id == thread_id:
                return _newest_first(posts, page, size)
        raise NotFoundError(f"{pull_request.ref} has no such thread.")

    @property
    def acts_as_a_person(self) -> bool:
        return True

    def submit_review(
        self, ref: Ref, *, verdict: str, body: str, comments: Sequence[LineComment], commit: str = ""
    ) -> str:
        return Writes(self.api, ref.repo).submit_review(
            ref.number, verdict=verdict, body=body, comments=comments, commit=commit
        )

    def reply_to_thread(self, pull_request: Item, thread_id: str, body: str) -> str:
        return Writes(self.api, pull_request.ref.repo).reply(pull_request.ref.number, thread_id, body)

    def resolve_thread(self, pull_request: Item, thread_id: str) -> None:
        raise Unimplemented(NO_RESOLVING)

    def code_of(self, ref: Ref, authorize: Authorize) -> GiteaCode:
        return GiteaCode.read(self.api, self._authorized(ref.repo, authorize), ref.number)

    def own_login(self) -> str:
        return self.api.get("/user").read(User).login

    def create_git_token(self, repository: RepositoryInfo, level: Level) -> GitToken:
        raise Unimplemented(NO_GIT_TOKENS)

    def _authorized(self, repo: str, authorize: Authorize) -> Repository:
        repository = self.api.repository(repo)
        authorize(repository.full_name, str(repository.id))
        return repository


def _path(pull_request: Ref) -> str:
    return f"/repos/{pull_request.repo}/pulls/{pull_request.number}"


def _newest_first(oldest_first: list[Post], page: int, size: int) -> Listing[Post]:
    return Listing(oldest_first[::-1][(page - 1) * size : page * size], len(oldest_first) > page * size)
