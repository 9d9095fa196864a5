"""The history of the fleet or of an agent, and the story of a task, an issue or a pull request."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from boards.history import away, selectors
from boards.history.schemas import LONGEST_PAGE, PULL_REQUEST_KINDS, TASK_KINDS, Entry, EntryKind, HistoryQuery
from compass.accounts.models import Account
from compass.accounts.sessions import signed_in
from compass.core.errors import NotFound
from compass.web import history_rows
from compass.web.layout import Layout
from compass.web.request import SignedInRequest
from compass.web.time_zones import parse_period
from forge import selectors as forge
from forge.models import PullRequest

TABS = {
    "All": [],
    "Finished": [EntryKind.TASK_DONE],
    "Merged": [EntryKind.PULL_REQUEST_MERGED],
    "Asks": [EntryKind.ASK_POSTED, EntryKind.ASK_ANSWERED, EntryKind.ASK_WITHDRAWN, EntryKind.APPROVAL_DECIDED],
    "Halts and stops": [EntryKind.HALTED, EntryKind.HALT_ENDED, EntryKind.AGENT_STOPPED],
}


class PageQuery(HistoryQuery):
    news: away.News | None = None
    """Only what this line of "While you were away" counts."""


@require_safe
@never_cache
@signed_in
def history(request: SignedInRequest) -> HttpResponse:
    user, query = request.user, parse_period(PageQuery, request)
    is_story = bool(query.ref or query.task_id) and not query.news
    entries = away.entries(user, query.period(), query.news) if query.news else selectors.matching(user, query)
    page = selectors.page(user, entries, LONGEST_PAGE if is_story else query.limit, query.cursor)
    rows = history_rows.rows(page.results[::-1] if is_story else page.results)
    context = {
        "layout": Layout.for_user(user),
        "query": query,
        "period": query.period(),
        "rows": rows,
        "next": page.next,
        "tabs": [(label, ",".join(kinds) or None, kinds == query.kind) for label, kinds in TABS.items()],
    }
    if not is_story:
        return render(request, "web/history.html", context)
    context |= {
        "agents": list(dict.fromkeys(handle for row in rows for handle in row.agents)),
        "waits": [] if page.next or query.cursor else history_rows.waits(rows),
        **(_ref(user, query.ref, page.results) if query.ref else _task(user, query, page.results)),
    }
    return render(request, "web/story.html", context)


def _ref(user: Account, text: str, entries: list[Entry]) -> dict[str, Any]:
    ref = str(forge.read_ref(text))
    if (row := forge.rows_by_ref([ref], viewer=user).get(ref)) is None:
        titles = (each.title for each in entries if each.ref == ref and each.kind in TASK_KINDS)
        return {"ref": ref, "title": next(titles, ref)}
    state = row.gate if isinstance(row, PullRequest) else row.issue_state
    return {"ref": row.ref, "title": row.title, "state": state, "is_pull_request": isinstance(row, PullRequest)}


def _task(user: Account, query: PageQuery, entries: list[Entry]) -> dict[str, Any]:
    assert query.task_id
    refs = [each.ref for each in reversed(entries) if each.ref and each.kind in (*TASK_KINDS, *PULL_REQUEST_KINDS)]
    if task := selectors.task_on_a_board(user, query.task_id):
        return {"title": task.title, "state": task.state, "task": task, "refs": list(dict.fromkeys(task.refs + refs))}
    if not entries:
        raise NotFound("There is no such task that you can see. Its history may have been deleted by now.")
    last = next((each for each in entries if each.kind in TASK_KINDS), None)
    known = {"title": last.title, "state": last.state} if last else {"title": "A task"}
    return {**known, "is_gone": True, "refs": list(dict.fromkeys(refs))}
