"""GitHub as a `CodeHost`. The protocol documents each method, and the neighbouring modules make the requests."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from django.utils import timezone

from compass.core.errors import FailedPrecondition
from compass.refs import Ref
from forge.models import Level
from forge.providers.base import CodeHost
from forge.providers.errors import NotFoundError
from forge.providers.github import account, diagnosis, lists, logs
from forge.providers.github.auth import App
from forge.providers.github.code import GitHubCode
from forge.providers.github.comments import GitHubComments
from forge.providers.github.issues import IssueWrites
from forge.providers.github.lists import Lists
from forge.providers.github.posts import ItemReply, Posts
from forge.providers.github.reader import RowReader
from forge.providers.github.writes import Writes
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


class GitHub(RowReader, CodeHost):
    def check_credentials(self) -> None:
        self.api.check_credential()

    def check_access(self, repo: str, *, to_comment: bool) -> AccessProblem | None:
        problem = diagnosis.missing_permissions(self.api, repo, to_comment=to_comment)
        if problem and problem.fatal:
            return problem
        if refusal := self.survey(repo, since=timezone.now()).issues_refused:
            return AccessProblem(refusal, "Give the token Issues: read.")
        return problem

    def look_up(self, repos: Sequence[str]) -> Workspace:
        if not repos:
            self.check_credentials()
        found = {repo: RepositoryInfo(*self.locate(repo)) for repo in repos}
        lacks = {
            each.name: diagnosis.missing_permissions(self.api, each.name, to_comment=False) for each in found.values()
        }
        return Workspace(found, problems={repo: problem for repo, problem in lacks.items() if problem})

    def standing(self) -> Standing:
        return account.standing(self.api)

    def list_repositories(self) -> Iterator[ListedRepository]:
        return account.repositories(self.api)

    def get_repository(self, repo: str) -> RepositoryInfo:
        return lists.get_repository(self.api, repo)

    def get_item(self, ref: Ref, authorize: Authorize) -> Item:
        return self._follow_item(ref, authorize).item

    def list_issues(
        self, repo: str, *, state: str, labels: Sequence[str], page: int, authorize: Authorize
    ) -> Listing[ListedIssue]:
        return Lists(self.api, repo, authorize).issues(state, labels, page)

    def list_comments(self, ref: Ref, page: int, size: int, authorize: Authorize) -> Listing[Post]:
        return self._follow_item(ref, authorize, comment_page=(page, size)).comments

    def create_issue(self, repository: RepositoryInfo, key: PostKey, fields: IssueFields) -> Ref:
        try:
            return IssueWrites(self.api, repository.name).create(fields)
        except NotFoundError as refusal:  # The repository was there a moment ago: it has issues turned off.
            raise FailedPrecondition(str(refusal)) from None

    def find_created(self, repo: str, key: PostKey, *, since: datetime, head_branch: str) -> Ref | None:
        posts = Posts(self.api)
        candidates = posts.pull_requests_from(repo, head_branch) if head_branch else posts.issues_since(repo, since)
        numbers = [number for number, post in candidates.items() if key.marks(post)]
        return Ref(repo, min(numbers)) if numbers else None

    def update_issue(self, issue: Item, fields: IssueFields) -> None:
        IssueWrites(self.api, issue.ref.repo).update(issue.ref.number, fields)

    def comments_on(self, item: Item) -> GitHubComments:
        return GitHubComments(self.api, item.ref)

    def locate_comments(self, ref: Ref) -> GitHubComments:
        found = self.trace(ref)
        if found is None and self.api.identity.forget(ref.repo):  # It may be under another installation by now.
            found = self.trace(ref)
        if found is None:
            raise NotFoundError(f"GitHub has no {ref}, or Compass's credentials cannot see it.")
        return GitHubComments(self.api, found)

    def list_pull_requests(
        self, repo: str, *, state: str, paths: Sequence[str], commit_sha: str, page: int, authorize: Authorize
    ) -> Listing[ListedPullRequest]:
        found = Lists(self.api, repo, authorize)
        return found.touching(paths, state, page) if paths else found.pull_requests(state, page, commit_sha)

    def list_files(self, ref: Ref, page: int, authorize: Authorize) -> FileListing:
        return Lists(self.api, ref.repo, authorize).files(ref.number, page)

    def get_check_log(self, repo: str, check_run_id: int, max_bytes: int, authorize: Authorize) -> LogTail:
        return logs.read_tail(self.api, repo, check_run_id, max_bytes, authorize)

    def create_pull_request(self, repo: str, *, title: str, body: str, head: str, base: str, draft: bool) -> Ref:
        return Writes(self.api, repo).create_pull_request(title=title, body=body, head=head, base=base, draft=draft)

    def update_pull_request(self, pull_request: Item, fields: Mapping[str, str]) -> None:
        Writes(self.api, pull_request.ref.repo).update_pull_request(pull_request.ref.number, fields)

    def set_ready(self, pull_request: Item, ready: bool) -> None:
        Writes(self.api, pull_request.ref.repo).set_ready(pull_request.post.id, ready)

    def list_reviews(self, ref: Ref) -> list[Post]:
        return Posts(self.api).reviews(ref)

    def list_threads(self, ref: Ref) -> list[ThreadDetail]:
        return Posts(self.api).threads(ref)

    def list_thread_comments(
        self, pull_request: Item, thread_id: str, page: int, size: int, *, or_review: bool
    ) -> Listing[Post]:
        return Posts(self.api).thread(pull_request, thread_id, page, size, or_review=or_review)

    @property
    def acts_as_a_person(self) -> bool:
        return not isinstance(self.api.identity, App)

    def submit_review(
        self, ref: Ref, *, verdict: str, body: str, comments: Sequence[LineComment], commit: str = ""
    ) -> str:
        lines = [
            {"path": each.path, "line": each.line, "body": each.body} | ({"side": "LEFT"} if each.removed else {})
            for each in comments
        ]
        writes = self._reviewing(ref)
        return writes.submit_review(ref.number, event=verdict.upper(), body=body, comments=lines, commit=commit)

    def reply_to_thread(self, pull_request: Item, thread_id: str, body: str) -> str:
        return self._reviewing(pull_request.ref).reply(thread_id, body)

    def resolve_thread(self, pull_request: Item, thread_id: str) -> None:
        Writes(self.api, pull_request.ref.repo).resolve(thread_id)

    def code_of(self, ref: Ref, authorize: Authorize) -> GitHubCode:
        return GitHubCode.read(self.api, ref, authorize)

    def own_login(self) -> str:
        return self.api.own_login()

    def create_git_token(self, repository: RepositoryInfo, level: Level) -> GitToken:
        app = self.api.identity
        assert isinstance(app, App)
        permissions = {"contents": level.value, "metadata": "read"}
        limits = {"repository_ids": [int(repository.forge_id)], "permissions": permissions}
        minted = app.caller_for(repository.name).mint(limits)
        return GitToken(username="x-access-token", password=minted.token, expires_at=minted.expires_at)

    def _reviewing(self, ref: Ref) -> Writes:
        writes = Writes(self.api, ref.repo)
        if self.acts_as_a_person:
            writes.refuse_if_review_pending(ref.number)
        return writes

    def _follow_item(self, ref: Ref, authorize: Authorize, comment_page: tuple[int, int] | None = None) -> ItemReply:
        """GraphQL follows a renamed repository, but only REST follows a transferred issue."""
        posts = Posts(self.api)
        try:
            found = posts.item(ref, comment_page=comment_page)
        except NotFoundError:
            if (moved_to := self.trace(ref)) is None:
                raise
            authorize(moved_to.repo, "")
            found = posts.item(moved_to, comment_page=comment_page)
            authorize(found.item.ref.repo, "")
        else:
            authorize(found.item.ref.repo, found.repo_id)
        return found
