"""Reads of what is stored. None of them calls a forge."""

from collections.abc import Collection, Sequence
from typing import Any
from urllib.parse import urlsplit

from django.db.models import BooleanField, Case, ExpressionWrapper, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce
from pydantic import AwareDatetime

from compass.accounts.models import Account
from compass.accounts.selectors import seen_one_by_one
from compass.core import paging, prepared
from compass.core.errors import InvalidArgument
from compass.refs import LINEAR_HOST, BadRef, Grammar, Ref, Site, is_repository
from forge import grants
from forge.models import Connection, Issue, PullRequest, RefName, Repository, Row, Subscription
from forge.observations import ForgeState
from forge.providers import registry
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
    """Returns the rules by which this tenant's refs are read and linked."""
    return _grammar(registry.directory())


def _grammar(directory: registry.Directory) -> Grammar:
    sites = tuple(_sites(directory).values())
    return Grammar(
        github_url=sites[0].url,
        teams=frozenset(name for name in directory.subscribed if not is_repository(name)),
        linear_workspace=directory.workspaces.get(registry.team_tracker(), ""),
        code_hosts=sites,
    )


def _sites(directory: registry.Directory) -> dict[str, Site]:
    """By service, with the default code host first even if the tenant has no connection."""
    hosts, default = registry.code_hosts(), directory.default_code_host
    api_urls = {default: hosts[default].public_api_url, **directory.api_urls}
    return {
        service: Site(
            hosts[service].web_url(api_url),
            hosts[service].pull_request_path,
            frozenset(name for name, its_service in directory.subscribed.items() if its_service == service),
        )
        for service, api_url in api_urls.items()
        if service in hosts
    }


def read_ref(text: str, field: str = "ref") -> Ref:
    """Parses a ref as a caller typed or pasted it."""
    try:
        return grammar().tidy(text)
    except BadRef as refusal:
        raise InvalidArgument(str(refusal), field) from None


def link_rules() -> list[LinkRule]:
    directory = registry.directory()
    known, rules = _grammar(directory), []
    for service, site in _sites(directory).items():
        template = f"{site.url}/{{owner}}/{{repo}}/issues/{{number}}"
        prefixes = [""] if service == directory.default_code_host else [f"{repo}#" for repo in sorted(site.repos)]
        rules += [LinkRule(kind=service, prefix=prefix, url_template=template) for prefix in prefixes]
    for key in sorted(known.teams) if known.linear_workspace else ():
        template = f"https://{LINEAR_HOST}/{known.linear_workspace}/issue/{key}-{{number}}"
        rules.append(LinkRule(kind=directory.service_of(key), prefix=key, url_template=template))
    return rules


def rows_by_ref(refs: Collection[str], *, viewer: Account | None = None) -> dict[str, PullRequest | Issue]:
    """Returns rows by stored ref, former refs included, in one query. Without `viewer`, no grant is checked."""
    names = RefName.objects.filter(ref__in=refs).select_related("pull_request", "issue")
    if viewer:
        columns = {name: Coalesce(f"pull_request__{name}", f"issue__{name}") for name in ("service", "repo")}
        names = grants.readable(viewer, names.alias(**columns))
    return {name.ref: row for name in names if (row := name.pull_request or name.issue)}


def forge_states(viewer: Account, refs: Collection[str]) -> dict[str, str]:
    """Like `rows_by_ref`, for the state alone. Every page asks it about the open asks."""
    return dict(_forge_states(viewer, refs=list(refs))) if refs else {}


@grants.Query
def _forge_states(scope: grants.GrantScope) -> QuerySet[RefName, Any]:
    columns = {name: Coalesce(f"pull_request__{name}", f"issue__{name}") for name in ("service", "repo", "forge_state")}
    names = RefName.objects.filter(ref__in=prepared.TextList("refs")).alias(**columns)
    return names.filter(scope.covers(OuterRef("service"), OuterRef("repo"))).values_list("ref", columns["forge_state"])


def readable_names(viewer: Account, refs: Collection[str]) -> dict[str, str]:
    """Returns the present name of each stored ref, leaving out those that the viewer lacks a grant on."""
    columns = {name: Coalesce(f"pull_request__{name}", f"issue__{name}") for name in ("service", "repo", "ref")}
    allowed = grants.GrantScope.of(viewer).covers(OuterRef("service"), OuterRef("repo"))
    names = RefName.objects.filter(ref__in=refs).alias(service=columns["service"], repo=columns["repo"])
    stored = {
        ref: name if may_read else ""
        for ref, name, may_read in names.values_list("ref", columns["ref"], ExpressionWrapper(allowed, BooleanField()))
    }
    repos = {ref: Ref.from_stored(ref).repo for ref in refs if ref not in stored}
    refused = without_a_grant([viewer], set(repos.values()))
    return {ref: name for ref, name in stored.items() if name} | {
        ref: ref for ref in repos if repos[ref] not in refused
    }


def without_a_grant(accounts: Sequence[Account], repos: Collection[str]) -> dict[str, Account]:
    """Returns, by subscribed repository or team, the first of these accounts that may not read it, if any."""
    may_read = (grants.GrantScope.of(each).covers(OuterRef("service"), OuterRef("repo")) for each in accounts)
    columns = (ExpressionWrapper(each, BooleanField()) for each in may_read)
    rows = Subscription.objects.filter(repo__in=repos).values_list("repo", *columns)
    return {repo: accounts[allowed.index(False)] for repo, *allowed in rows if not all(allowed)}


def row_on(service: str, ref: Ref) -> PullRequest | Issue | None:
    """Returns the row that a present or former ref leads to, if it is on that forge."""
    row = rows_by_ref([str(ref)]).get(str(ref))
    return row if row and row.service == service else None


def present_names(repo: str, ref: Ref | None = None, *, service: str | None = None) -> set[str]:
    """Returns the names of the repositories that this one was renamed to, and of the one that `ref` is in now."""
    service = service or registry.service_of(repo)
    renamed = Repository.objects.filter(service=service, former_names__contains=[repo]).values_list("name", flat=True)
    return {*renamed, *([row.repo] if ref and (row := row_on(service, ref)) else [])}


def former_names(service: str, repo: str) -> set[str]:
    """Returns the names that the repository had before, except those that another repository has taken since."""
    on_this_forge = Repository.objects.filter(service=service)
    former = {
        name for names in on_this_forge.filter(name=repo).values_list("former_names", flat=True) for name in names
    }
    return former - set(on_this_forge.filter(name__in=former).values_list("name", flat=True))


def present_name(repo: str) -> str:
    """Returns what the repository is called now, for a name that may be out of date, such as a git remote's."""
    known = Repository.objects.filter(service=registry.service_of(repo)).values_list("name", flat=True)
    if known.filter(name=repo).exists():
        return repo
    return known.filter(former_names__contains=[repo]).order_by("-named_at").first() or repo


def is_namesake(repo: str, host: str) -> bool:
    """Tells whether a git remote leads to one code host while its name is subscribed on another.

    A host that Compass does not know may be an SSH alias or a mirror of any of them.
    """
    sites = {service: urlsplit(site.url) for service, site in _sites(registry.directory()).items()}
    there = [service for service, site in sites.items() if host.lower() in (site.netloc, site.hostname)]
    return bool(there) and Subscription.objects.filter(repo=repo.lower()).exclude(service__in=there).exists()


def has_a_forge() -> bool:
    return Connection.objects.filter(service__in=registry.forges()).exists()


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
    # As a plain condition, PostgreSQL expects few rows to have a grant, and so reads and sorts them all.
    granted = grants.GrantScope.of(viewer).covers(OuterRef("service"), OuterRef("repo"))
    rows = rows.filter(Case(When(granted, then=True), default=False))
    rows = rows.filter(forge_state=query.state) if query.state else rows.exclude(forge_state=ForgeState.DELETED)
    if query.repo:
        rows = rows.filter(repo=query.repo)
    if query.ref:
        rows = rows.filter(names__ref=str(read_ref(query.ref)))
    if query.cursor:
        updated_at, pk = paging.read_cursor(query.cursor, tuple[AwareDatetime, int])
        rows = rows.filter(Q(updated_at__lt=updated_at) | Q(pk__lt=pk), updated_at__lte=updated_at)
    rows = rows.annotate(owner_handle=Subquery(seen_one_by_one(viewer).filter(pk=OuterRef("owner")).values("handle")))
    limit = min(query.limit, LONGEST_PAGE)
    found = list(rows.order_by("-updated_at", "-pk")[: limit + 1])
    return paging.split(found, limit, lambda row: (row.updated_at, row.pk))
