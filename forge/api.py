from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from compass.accounts.openapi import errors
from compass.accounts.permissions import IsUser
from compass.accounts.viewsets import TenantViewSet
from compass.core.responses import DeferredResponse
from compass.core.threads import run_in_network_pool
from forge import identities, selectors
from forge.operations import changes, discussion, git, inputs, issues, outputs, personal, pull_requests
from forge.operations.call import A, ForgeCall, R, perform
from forge.schemas import (
    IdentityOut,
    IdentityPage,
    IssuePage,
    IssueQuery,
    LinkRulePage,
    NewIdentity,
    PullRequestPage,
    PullRequestQuery,
)

_ERRORS = errors(404, 409, 422)


class PullRequestViewSet(TenantViewSet):
    query_classes = {"list": PullRequestQuery}

    @extend_schema(operation_id="pull_requests_retrieve", responses={200: PullRequestPage, **errors(404)})
    def list(self, request: Request) -> Response:
        """The stored pull requests that the caller's grants cover, most recently updated first."""
        return Response(selectors.pull_requests(self.caller, self.query))


class IssueViewSet(TenantViewSet):
    query_classes = {"list": IssueQuery}

    @extend_schema(operation_id="issues_retrieve", responses={200: IssuePage, **errors(404)})
    def list(self, request: Request) -> Response:
        """The stored issues that the caller's grants cover, most recently updated first."""
        return Response(selectors.issues(self.caller, self.query))


class LinkRuleViewSet(TenantViewSet):
    @extend_schema(operation_id="link_rules_retrieve", responses=LinkRulePage)
    def list(self, request: Request) -> Response:
        """How to turn a ref into an address."""
        return Response(LinkRulePage(results=selectors.link_rules()))


class ForgeCallViewSet(TenantViewSet):
    """The base of the viewsets that call a forge."""

    def _perform(self, operation: Callable[[ForgeCall, A], R], arguments: A, status: int = 200) -> DeferredResponse:
        work = partial(perform, operation, self.caller, arguments, idempotency_key=self.idempotency_key)
        return DeferredResponse(partial(run_in_network_pool, work), status)


class ReviewViewSet(ForgeCallViewSet):
    permission_classes = [IsUser]
    query_classes = {"diff": inputs.DiffQuery}

    @extend_schema(responses={200: outputs.Diff, **_ERRORS})
    @action(detail=False)
    def diff(self, request: Request) -> DeferredResponse:
        """A pull request's changes, read from its forge."""

        def get_diff(call: ForgeCall, query: inputs.DiffQuery) -> outputs.Diff:
            found = changes.get_diff(call, query)
            head = found.head
            return outputs.Diff(
                ref=str(head.ref), head_sha=head.sha, base_branch=head.base_branch, files=found.files, capped=found.cut
            )

        return self._perform(get_diff, self.query)

    @extend_schema(request=inputs.PersonalReview, responses={201: outputs.Written, **_ERRORS})
    @action(detail=False, methods=["post"])
    def review(self, request: Request) -> DeferredResponse:
        """Reviews a pull request as the calling user, with their own token."""
        return self._perform(personal.review_as_person, inputs.PersonalReview.parse(request.data), 201)


class IdentityViewSet(TenantViewSet):
    permission_classes = [IsUser]
    lookup_field = "service"

    @extend_schema(responses=IdentityPage)
    def list(self, request: Request) -> Response:
        """The calling user's accounts on code hosts. No route gives a token back."""
        return Response(IdentityPage(results=identities.listed(self.caller)))

    @extend_schema(request=NewIdentity, responses={200: IdentityOut, **errors(422)})
    def update(self, request: Request, service: str) -> DeferredResponse:
        """Checks a token with the forge, and saves it in place of any earlier one."""
        save = partial(identities.save, self.caller, service, NewIdentity.parse(request.data))
        return DeferredResponse(partial(run_in_network_pool, save))

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, service: str) -> Response:
        """Erases the token."""
        identities.remove(self.caller, service)
        return Response(status=204)


class ForgeViewSet(ForgeCallViewSet):
    """One action for each forge tool, and two for git."""

    query_classes = {
        "get_issue": inputs.ItemQuery,
        "list_issues": inputs.IssueListQuery,
        "get_pull_request": inputs.ItemQuery,
        "list_pull_requests": inputs.PullRequestListQuery,
        "list_pull_request_files": inputs.FileListQuery,
        "get_check_log": inputs.LogQuery,
        "list_comments": inputs.CommentListQuery,
    }

    @extend_schema(responses={200: outputs.IssueView, **_ERRORS})
    @action(detail=False, url_path="issue")
    def get_issue(self, request: Request) -> DeferredResponse:
        """Reads an issue from its forge, and stores it."""
        return self._perform(issues.get_issue, self.query)

    @extend_schema(request=inputs.IssueChange, responses={200: outputs.Written, **_ERRORS})
    @get_issue.mapping.patch
    def update_issue(self, request: Request) -> DeferredResponse:
        """Changes an issue."""
        return self._perform(issues.update_issue, inputs.IssueChange.parse(request.data))

    @extend_schema(responses={200: outputs.IssueList, **_ERRORS})
    @action(detail=False, url_path="issues")
    def list_issues(self, request: Request) -> DeferredResponse:
        """A repository's or team's issues, newest first."""
        return self._perform(issues.list_issues, self.query)

    @extend_schema(request=inputs.NewIssue, responses={201: outputs.Written, **_ERRORS})
    @list_issues.mapping.post
    def create_issue(self, request: Request) -> DeferredResponse:
        """Creates an issue that the agent owns."""
        return self._perform(issues.create_issue, inputs.NewIssue.parse(request.data), 201)

    @extend_schema(responses={200: outputs.PullRequestView, **_ERRORS})
    @action(detail=False, url_path="pull-request")
    def get_pull_request(self, request: Request) -> DeferredResponse:
        """Reads a pull request from its forge, and stores it."""
        return self._perform(pull_requests.get_pull_request, self.query)

    @extend_schema(request=inputs.PullRequestChange, responses={200: outputs.Written, **_ERRORS})
    @get_pull_request.mapping.patch
    def update_pull_request(self, request: Request) -> DeferredResponse:
        """Changes a pull request that the agent owns."""
        return self._perform(pull_requests.update_pull_request, inputs.PullRequestChange.parse(request.data))

    @extend_schema(responses={200: outputs.PullRequestList, **_ERRORS})
    @action(detail=False, url_path="pull-requests")
    def list_pull_requests(self, request: Request) -> DeferredResponse:
        """A repository's pull requests, newest first."""
        return self._perform(pull_requests.list_pull_requests, self.query)

    @extend_schema(request=inputs.NewPullRequest, responses={201: outputs.Written, **_ERRORS})
    @list_pull_requests.mapping.post
    def create_pull_request(self, request: Request) -> DeferredResponse:
        """Opens a pull request that the agent owns."""
        return self._perform(pull_requests.create_pull_request, inputs.NewPullRequest.parse(request.data), 201)

    @extend_schema(responses={200: outputs.FileList, **_ERRORS})
    @action(detail=False, url_path="pull-request-files")
    def list_pull_request_files(self, request: Request) -> DeferredResponse:
        """A pull request's changed files, without patches."""
        return self._perform(pull_requests.list_pull_request_files, self.query)

    @extend_schema(responses={200: outputs.CheckLog, **_ERRORS})
    @action(detail=False, url_path="check-log")
    def get_check_log(self, request: Request) -> DeferredResponse:
        """The end of an Actions job's log."""
        return self._perform(pull_requests.get_check_log, self.query)

    @extend_schema(responses={200: outputs.CommentList, **_ERRORS})
    @action(detail=False, url_path="comments")
    def list_comments(self, request: Request) -> DeferredResponse:
        """The comments on an issue or pull request, or in one thread. Page 1 has the newest."""
        return self._perform(discussion.list_comments, self.query)

    @extend_schema(request=inputs.NewComment, responses={201: outputs.Written, **_ERRORS})
    @list_comments.mapping.post
    def comment(self, request: Request) -> DeferredResponse:
        """Comments on an issue or pull request."""
        return self._perform(discussion.comment, inputs.NewComment.parse(request.data), 201)

    @extend_schema(request=inputs.NewReview, responses={201: outputs.Written, **_ERRORS})
    @action(detail=False, methods=["post"], url_path="reviews")
    def submit_review(self, request: Request) -> DeferredResponse:
        """Reviews a pull request."""
        return self._perform(discussion.submit_review, inputs.NewReview.parse(request.data), 201)

    @extend_schema(request=inputs.ThreadReply, responses={201: outputs.Written, **_ERRORS})
    @action(detail=False, methods=["post"], url_path="thread-replies")
    def reply_to_thread(self, request: Request) -> DeferredResponse:
        """Replies to a review thread, resolves it, or both."""
        return self._perform(discussion.reply_to_thread, inputs.ThreadReply.parse(request.data), 201)

    def get_permissions(self) -> Sequence[Any]:
        # An enrolment key may ask for the host: `connect --git` does so before the worktree has an agent.
        return [IsAuthenticated()] if self.action == "git_host" else super().get_permissions()

    @extend_schema(responses={200: outputs.GitHost, **errors(422)})
    @action(detail=False, url_path="git-credentials")
    def git_host(self, request: Request) -> Response:
        """The one host for which there are git credentials."""
        return Response(git.host())

    @extend_schema(request=inputs.GitRequest, responses={200: outputs.GitCredential, **_ERRORS})
    @git_host.mapping.post
    def git_credential(self, request: Request) -> DeferredResponse:
        """A token for one repository's contents, which lasts an hour."""
        return self._perform(git.git_credential, inputs.GitRequest.parse(request.data))


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("pull-requests", PullRequestViewSet, basename="pull-request")
router.register("pull-requests", ReviewViewSet, basename="review")
router.register("me/forge-identities", IdentityViewSet, basename="forge-identity")
router.register("issues", IssueViewSet, basename="issue")
router.register("link-rules", LinkRuleViewSet, basename="link-rule")
router.register("forge", ForgeViewSet, basename="forge")
urlpatterns = router.urls
