from django.urls import path

from compass.accounts.doors.rest import Door, endpoint
from compass.accounts.models import Account
from forge import selectors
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


urlpatterns = [
    path("pull-requests", StoredRowViewSet.as_view({"get": "pull_requests"})),
    path("issues", StoredRowViewSet.as_view({"get": "issues"})),
    path("link-rules", StoredRowViewSet.as_view({"get": "link_rules"})),
]
