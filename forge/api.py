from collections.abc import Callable
from functools import partial

from django.urls import path

from compass.accounts.models import Account
from compass.accounts.viewsets import Door, endpoint
from compass.core.threads import Deferred, run_in_network_pool
from forge import selectors
from forge.calls import discussion, git, inputs, issues, outputs, pull_requests
from forge.calls.visit import A, R, Visit, perform
from forge.schemas import (
    IssuePage,
    IssueQuery,
    LinkRulePage,
    PullRequestPage,
    PullRequestQuery,
)


class StoredRowViewSet(Door):
    @endpoint()
    def pull_requests(self, caller: Account, query: PullRequestQuery) -> PullRequestPage:
        """The stored pull requests that the caller's grants cover, most recently updated first."""
        return selectors.pull_requests(caller, query)

    @endpoint()
    def issues(self, caller: Account, query: IssueQuery) -> IssuePage:
        """The stored GitHub and Linear issues that the caller's grants cover, most recently updated first."""
        return selectors.issues(caller, query)

    @endpoint()
    def link_rules(self, caller: Account) -> LinkRulePage:
        """How to turn a ref into an address."""
        return LinkRulePage(results=selectors.link_rules())


class ForgeViewSet(Door):
    """One action for each forge tool, and two for git."""

    @endpoint()
    def get_issue(self, caller: Account, query: inputs.ItemQuery) -> Deferred[outputs.IssueView]:
        """Reads an issue from its forge, and stores it."""
        return self._later(issues.get_issue, caller, query)

    @endpoint()
    def list_issues(self, caller: Account, query: inputs.IssueListQuery) -> Deferred[outputs.IssueList]:
        """A repository's or team's issues, newest first."""
        return self._later(issues.list_issues, caller, query)

    @endpoint(status_code=201)
    def create_issue(self, caller: Account, body: inputs.NewIssue) -> Deferred[outputs.Written]:
        """Creates an issue that the agent owns. Honours `Idempotency-Key`."""
        return self._later(issues.create_issue, caller, body)

    @endpoint()
    def update_issue(self, caller: Account, body: inputs.IssueChange) -> Deferred[outputs.Written]:
        """Changes an issue's title, body or state."""
        return self._later(issues.update_issue, caller, body)

    @endpoint()
    def get_pull_request(self, caller: Account, query: inputs.ItemQuery) -> Deferred[outputs.PullRequestView]:
        """Reads a pull request from GitHub, and stores it."""
        return self._later(pull_requests.get_pull_request, caller, query)

    @endpoint()
    def list_pull_requests(
        self, caller: Account, query: inputs.PullRequestListQuery
    ) -> Deferred[outputs.PullRequestList]:
        """A repository's pull requests, newest first."""
        return self._later(pull_requests.list_pull_requests, caller, query)

    @endpoint()
    def list_pull_request_files(self, caller: Account, query: inputs.FileListQuery) -> Deferred[outputs.FileList]:
        """A pull request's changed files, without patches."""
        return self._later(pull_requests.list_pull_request_files, caller, query)

    @endpoint()
    def get_check_log(self, caller: Account, query: inputs.LogQuery) -> Deferred[outputs.CheckLog]:
        """The end of an Actions job's log."""
        return self._later(pull_requests.get_check_log, caller, query)

    @endpoint(status_code=201)
    def create_pull_request(self, caller: Account, body: inputs.NewPullRequest) -> Deferred[outputs.Written]:
        """Opens a pull request that the agent owns. Honours `Idempotency-Key`."""
        return self._later(pull_requests.create_pull_request, caller, body)

    @endpoint()
    def update_pull_request(self, caller: Account, body: inputs.PullRequestChange) -> Deferred[outputs.Written]:
        """Changes a pull request that the agent owns."""
        return self._later(pull_requests.update_pull_request, caller, body)

    @endpoint()
    def list_comments(self, caller: Account, query: inputs.CommentListQuery) -> Deferred[outputs.CommentList]:
        """The comments on an issue or pull request, or in one thread. Page 1 has the newest."""
        return self._later(discussion.list_comments, caller, query)

    @endpoint(status_code=201)
    def comment(self, caller: Account, body: inputs.NewComment) -> Deferred[outputs.Written]:
        """Comments on an issue or pull request. Honours `Idempotency-Key`."""
        return self._later(discussion.comment, caller, body)

    @endpoint(status_code=201)
    def submit_review(self, caller: Account, body: inputs.NewReview) -> Deferred[outputs.Written]:
        """Reviews a pull request. Honours `Idempotency-Key`."""
        return self._later(discussion.submit_review, caller, body)

    @endpoint(status_code=201)
    def reply_to_thread(self, caller: Account, body: inputs.ThreadReply) -> Deferred[outputs.Written]:
        """Replies to a review thread, resolves it, or both. Honours `Idempotency-Key`."""
        return self._later(discussion.reply_to_thread, caller, body)

    @endpoint()
    def git_host(self, caller: Account) -> outputs.GitHost:
        """The one host for which there are git credentials."""
        return git.host()

    @endpoint()
    def git_credential(self, caller: Account, body: inputs.GitRequest) -> Deferred[outputs.GitCredential]:
        """A token for one repository's contents, which lasts an hour."""
        return self._later(git.git_credential, caller, body)

    def _later(self, operation: Callable[[Visit, A], R], caller: Account, arguments: A) -> Deferred[R]:
        key = self.idempotency_key
        return Deferred(
            partial(run_in_network_pool, lambda: perform(operation, caller, arguments, idempotency_key=key))
        )


urlpatterns = [
    path("pull-requests", StoredRowViewSet.as_view({"get": "pull_requests"})),
    path("issues", StoredRowViewSet.as_view({"get": "issues"})),
    path("link-rules", StoredRowViewSet.as_view({"get": "link_rules"})),
    path("forge/issues", ForgeViewSet.as_view({"get": "list_issues", "post": "create_issue"})),
    path("forge/issue", ForgeViewSet.as_view({"get": "get_issue", "patch": "update_issue"})),
    path("forge/pull-requests", ForgeViewSet.as_view({"get": "list_pull_requests", "post": "create_pull_request"})),
    path("forge/pull-request", ForgeViewSet.as_view({"get": "get_pull_request", "patch": "update_pull_request"})),
    path("forge/pull-request-files", ForgeViewSet.as_view({"get": "list_pull_request_files"})),
    path("forge/check-log", ForgeViewSet.as_view({"get": "get_check_log"})),
    path("forge/comments", ForgeViewSet.as_view({"get": "list_comments", "post": "comment"})),
    path("forge/reviews", ForgeViewSet.as_view({"post": "submit_review"})),
    path("forge/thread-replies", ForgeViewSet.as_view({"post": "reply_to_thread"})),
    path("forge/git-credentials", ForgeViewSet.as_view({"get": "git_host", "post": "git_credential"})),
]
