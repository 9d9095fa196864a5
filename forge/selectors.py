"""Reads of what is stored. None of them calls a forge."""

from collections.abc import Collection
from typing import Any

from django.db.models import Case, F, Q, QuerySet, Value, When
from pydantic import AwareDatetime

from compass.accounts.models import Account
from compass.accounts.selectors import visible_agents
from compass.core import paging, prepared
from compass.core.errors import InvalidArgument
from compass.refs import LINEAR_HOST, BadRef, Grammar, Ref
from forge import grants
from forge.clients.github import web_url
from forge.models import Connection, Issue, PullRequest, RefName, Repository, Row, Service, Subscription
from forge.observations import ForgeState
from forge.schemas import (
    IssueOut,
    IssuePage,
    IssueQuery,
    LinkRule,
    PullRequestOut,
    PullRequestPage,
    PullRequestQuery,
    RowQuery,
)

LONGEST_PAGE = 500


def grammar() -> Grammar:
    """How this tenant's refs are read and linked."""
    found = {name: (api_url, workspace) for name, api_url, workspace in _forges_and_teams()}
    return Grammar(
        github_url=web_url(found[Service.GITHUB][0]) if Service.GITHUB in found else Grammar.github_url,
        teams=frozenset(found.keys() - set(Service)),
        linear_workspace=found[Service.LINEAR][1] if Service.LINEAR in found else "",
    )


def read_ref(text: str, field: str = "ref") -> Ref:
    """A ref as a caller typed or pasted it."""
    try:
        return grammar().tidy(text)
    except BadRef as refusal:
        raise InvalidArgument(str(refusal), field) from None


@prepared.Query
def _forges_and_teams() -> QuerySet[Connection, Any]:
    teams = Subscription.objects.exclude(repo__contains="/").values_list("repo", Value(""), Value(""))
    return Connection.objects.values_list("service", "api_url", "workspace").union(teams, all=True)


def link_rules() -> list[LinkRule]:
    known = grammar()
    template = f"{known.github_url}/{{owner}}/{{repo}}/issues/{{number}}"
    issues = f"https://{LINEAR_HOST}/{known.linear_workspace}/issue"
    teams = sorted(known.teams) if known.linear_workspace else []
    return [
        LinkRule(kind="github", prefix="", url_template=template),
        *(LinkRule(kind="linear", prefix=key, url_template=f"{issues}/{key}-{{number}}") for key in teams),
    ]


def rows_by_ref(refs: Collection[str]) -> dict[str, PullRequest | Issue]:
    """By stored ref, former ones included, in one query. The caller checks grants against each row's `repo`."""
    names = RefName.objects.filter(ref__in=refs).select_related("pull_request", "issue")
    return {name.ref: row for name in names if (row := name.pull_request or name.issue)}


def present_names(repo: str, ref: Ref | None = None) -> set[str]:
    """Where Compass last saw what was once called this, if it has moved."""
    renamed = Repository.objects.filter(former_names__contains=[repo]).values_list("name", flat=True)
    return {*renamed, *(row.repo for row in rows_by_ref([str(ref)] if ref else []).values())}


def has_a_forge() -> bool:
    return Connection.objects.exclude(service=Service.TRUNK).exists()


def pull_requests(viewer: Account, query: PullRequestQuery) -> PullRequestPage:
    rows = PullRequest.objects.filter(gate__in=query.gate) if query.gate else PullRequest.objects.all()
    page, cursor = _page(viewer, rows, query)
    return PullRequestPage(results=[PullRequestOut.model_validate(row) for row in page], next=cursor)


def issues(viewer: Account, query: IssueQuery) -> IssuePage:
    rows = Issue.objects.filter(issue_state__in=query.issue_state) if query.issue_state else Issue.objects.all()
    page, cursor = _page(viewer, rows, query)
    return IssuePage(results=[IssueOut.model_validate(row) for row in page], next=cursor)


def _page(viewer: Account, rows: QuerySet[Any], query: RowQuery) -> tuple[list[Row], str | None]:
    """Most recently updated first."""
    rows = grants.readable(viewer, rows)
    rows = rows.filter(forge_state=query.state) if query.state else rows.exclude(forge_state=ForgeState.DELETED)
    if query.repo:
        rows = rows.filter(repo=query.repo)
    if query.ref:
        rows = rows.filter(names__ref=str(read_ref(query.ref)))
    if query.cursor:
        updated_at, pk = paging.read_cursor(query.cursor, tuple[AwareDatetime, int])
        rows = rows.filter(Q(updated_at__lt=updated_at) | Q(updated_at=updated_at, pk__lt=pk))
    rows = rows.annotate(owner_handle=Case(When(owner__in=visible_agents(viewer), then=F("owner__handle"))))
    limit = min(query.limit, LONGEST_PAGE)
    found = list(rows.order_by("-updated_at", "-pk")[: limit + 1])
    return paging.split(found, limit, lambda row: (row.updated_at, row.pk))
