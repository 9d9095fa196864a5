"""The page of one pull request, and the parts that it fetches.

The page itself comes from stored rows, so keeping it up to date costs the forge nothing. Whatever is read from the
forge is a part, which parts.js fetches again only when its address changes. That of the diff never does.
"""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from boards.usage import selectors as usage
from compass.accounts.sessions import View, signed_in
from compass.core.errors import InvalidArgument, NotFound
from compass.refs import Ref
from compass.web import pull_requests
from compass.web.deferred import after_calling_out
from compass.web.forms import filled_in
from compass.web.layout import Layout
from compass.web.request import SignedInRequest
from forge import identities, selectors
from forge.grants import GrantScope
from forge.models import Issue, PullRequest, Service
from forge.operations import changes, reading
from forge.operations.call import perform
from forge.operations.inputs import DiffQuery, HeadQuery, LogQuery, RefInput
from forge.providers import registry
from forge.providers.code import Head
from merge_queue import merging
from merge_queue.schemas import Merge

LOG_BYTES = 16_384


def with_ref(view: Callable[[SignedInRequest, Ref], HttpResponse]) -> View:
    """`signed_in`, for a view whose address names a pull request."""

    @wraps(view)
    def parsed(request: SignedInRequest, owner: str, name: str, number: int) -> HttpResponse:
        try:
            ref = selectors.read_ref(f"{owner}/{name}#{number}")
        except InvalidArgument:
            raise NotFound("That is not the address of a pull request.") from None
        return view(request, ref)

    return signed_in(parsed)


@require_safe
@never_cache
@with_ref
def pull_request(request: SignedInRequest, ref: Ref) -> HttpResponse:
    after = request.GET.get("after", "")
    rows = selectors.rows_by_ref([str(ref), after], viewer=request.user)
    row = rows.get(str(ref))
    if isinstance(row, Issue):
        return redirect(row.url)
    service = Service(row.service) if row else registry.service_of(ref.repo)
    if row is None and not GrantScope.of(request.user).allows(service, ref.repo):
        raise NotFound("There is no such pull request, or you have no grant on it.")
    identity = identities.usable(request.user, service)
    context: dict[str, Any] = {
        "layout": Layout.for_user(request.user),
        "ref": str(ref),
        "forge": service.label,
        "row": row,
        "identity": identity,
        "since": request.GET.get("since", ""),
        "after": rows.get(after),
    }
    if row:
        login = identity and identity.login
        context |= {
            "own": login and login.lower() == row.author.lower(),
            "checks": pull_requests.checks(row),
            "stack": pull_requests.stack(row),
            "tasks": pull_requests.tasks(request.user, row),
            "spent": usage.of_pull_request(request.user, row),
            "discussion_version": pull_requests.digest(row.updated_at, row.reviews, row.threads, login),
            "merge_version": pull_requests.digest(
                *(row.head_sha, row.base_branch, row.gate, row.gate_reason, row.mergeable_state, row.checks_state)
            ),
        }
    return render(request, "web/pull_request/page.html", context)


@require_safe
@never_cache
@with_ref
def diff(request: SignedInRequest, ref: Ref) -> HttpResponse:
    """The page asks again with `head_sha` for the colours of a long diff, and with `path` too for a folded file."""
    given = filled_in(request.GET, "since", "head_sha")
    query = DiffQuery.parse({"ref": str(ref), "path": request.GET.get("path", ""), **given})

    def read() -> dict[str, Any]:
        found = perform(changes.get_diff, request.user, query)
        length = sum(file.length for file in found.files if not file.generated)
        coloured = bool(query.head_sha) or length <= pull_requests.COLOURED_AT_ONCE
        budget = pull_requests.ONE_FILE if query.path else pull_requests.WHOLE_PAGE
        shown = pull_requests.shown_files(found.files, budget, coloured=coloured)
        return {
            "ref": str(ref),
            "since": query.since or "",
            "changes": found,
            "files": shown,
            "coloured": coloured,
            "additions": sum(file.additions for file in found.files),
            "deletions": sum(file.deletions for file in found.files),
            "left_out": sum(each.rows is None and not each.file.generated for each in shown),
        }

    return after_calling_out(request, read, partial(_part, request, "file" if query.path else "diff"))


@require_safe
@never_cache
@with_ref
def discussion(request: SignedInRequest, ref: Ref) -> HttpResponse:
    identity = identities.usable(request.user, registry.service_of(ref.repo))

    def respond(found: reading.Discussion) -> HttpResponse:
        view = found.pull_request
        # An agent may post under the person's own login, and then its header tells its reviews from theirs.
        mine = [each for each in view.reviews if identity and each.author == identity.login]
        reviewed = [each.commit for each in mine if each.commit and not each.body.claimed_agent]
        remarks = [each for each in view.reviews if each.body.text or each.state != "commented"]
        context = {
            "ref": str(ref),
            "grammar": selectors.grammar(),
            "pull_request": view,
            "remarks": sorted([*remarks, *found.comments], key=lambda post: post.created_at),
            "threads": sorted(view.threads, key=lambda thread: thread.resolved),
            "has_earlier": found.has_earlier_comments,
            "reviewed": reviewed[-1] if reviewed else "",
            "since": request.GET.get("since", ""),
        }
        return _part(request, "discussion", context)

    read = partial(perform, reading.get_discussion, request.user, RefInput(ref=str(ref)))
    return after_calling_out(request, read, respond)


@require_safe
@never_cache
@with_ref
def log(request: SignedInRequest, ref: Ref) -> HttpResponse:
    query = LogQuery.parse({"repo": ref.repo, "max_bytes": LOG_BYTES, **filled_in(request.GET, "check_run_id")})
    read = partial(perform, reading.get_check_log, request.user, query)
    return after_calling_out(request, read, lambda tail: _part(request, "log", {"log": tail}))


@require_safe
@never_cache
@with_ref
def news(request: SignedInRequest, ref: Ref) -> HttpResponse:
    """What was pushed after `head_sha`, the head that is on screen."""
    seen = HeadQuery.parse({"ref": str(ref), **filled_in(request.GET, "head_sha")})
    read = partial(perform, changes.list_new_commits, request.user, seen)
    return after_calling_out(request, read, lambda found: _part(request, "news", {"news": found, "seen": seen}))


@require_safe
@never_cache
@with_ref
def merge_form(request: SignedInRequest, ref: Ref) -> HttpResponse:
    seen = Merge.parse({"ref": str(ref), **filled_in(request.GET, "head_sha", "base_branch")})

    def respond(head: Head) -> HttpResponse:
        service = registry.service_of(head.ref.repo)
        row, has_queue = selectors.row_on(service, head.ref), head.has_queue or merging.commands_for(service, head)
        why_not = merging.why_not(row, has_queue=bool(has_queue)) if isinstance(row, PullRequest) else None
        moved = (head.sha, head.base_branch) != (seen.head_sha, seen.base_branch)
        context = {"head": head, "seen": seen, "has_queue": has_queue, "why_not": why_not, "moved": moved}
        return _part(request, "merge", context)

    return after_calling_out(request, partial(perform, reading.get_head, request.user, RefInput(ref=str(ref))), respond)


def _part(request: SignedInRequest, name: str, context: dict[str, Any]) -> HttpResponse:
    return render(request, f"web/pull_request/{name}.html", context)
