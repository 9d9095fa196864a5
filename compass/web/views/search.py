"""The results in the search box."""

from collections.abc import Sequence
from functools import cache

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from boards import search_box, summaries
from boards.history.selectors import removed_tasks
from boards.summaries import AgentSummary
from compass.accounts import channels
from compass.accounts.models import Account
from compass.accounts.selectors import access_agent
from compass.accounts.sessions import signed_in
from compass.comms.selectors import matching_topics
from compass.core.errors import NotFound
from compass.web.request import SignedInRequest
from forge import selectors as forge

PAGES = [
    ("Inbox", "web:inbox", "inbox"),
    ("Fleet", "web:fleet", "layout-list"),
    ("Bridge", "web:bridge", "git-pull-request"),
    ("Issues", "web:bridge_issues", "circle-dot"),
    ("History", "web:history", "history"),
    ("Report", "web:report", "chart-column"),
    ("Channels", "web:channels", "hash"),
    ("Settings", "web:settings", "settings"),
    ("Connect an agent", "web:connect", "plug"),
]

SHOWN_AT_FIRST = {"agents": 6, "places": 8, "tasks": 12, "halts": 4, "rows": 6, "removed": 6, "topics": 6}
MOST_SHOWN = 100
"""Of each kind, once the person has asked for more."""


@require_safe
@never_cache
@signed_in
def results(request: SignedInRequest) -> HttpResponse:
    user, query = request.user, request.GET.get("q", "").strip()[:200]
    more, with_dormant = "more" in request.GET, "dormant" in request.GET
    limits = dict.fromkeys(SHOWN_AT_FIRST, MOST_SHOWN) if more else SHOWN_AT_FIRST
    found: dict[str, Sequence[object]] = {"places": _places(user, query)}
    if query:
        fleet, grammar = summaries.fleet(user.pk, with_dormant=with_dormant), forge.grammar()
        found |= {
            "agents": _agents(user, fleet, query),
            "tasks": search_box.tasks(fleet, query, grammar, limits["tasks"] + 1),
            "halts": search_box.halted(fleet, query, grammar),
            "rows": search_box.rows(user, query, grammar, limits["rows"] + 1),
            "removed": removed_tasks(user, [each.id for each in fleet], query, grammar, limits["removed"] + 1),
            "topics": matching_topics(user, query, limits["topics"] + 1),
        }
    context = {
        **{kind: each[: limits[kind]] for kind, each in found.items()},
        "nothing": not any(found.values()),
        "cut": any(len(each) > limits[kind] for kind, each in found.items()),
        "most": MOST_SHOWN if more else None,
        "dormant": summaries.dormant_count(user) if query and not with_dormant else 0,
    }
    return render(request, "web/search.html", context)


def _agents(user: Account, fleet: list[AgentSummary], query: str) -> Sequence[AgentSummary | Account]:
    """A dormant or retired agent is also found, by its whole handle."""
    words = query.casefold().replace("@", " ").split() or [""]
    found = [each for each in fleet if all(word in f"{each.handle} {each.display_name}".casefold() for word in words)]
    found.sort(key=lambda each: (each.handle != words[0], each.dormant, not each.handle.startswith(words[0])))
    if len(words) > 1 or (found and found[0].handle == words[0]):
        return found
    try:
        return [*found, access_agent(user, query)]
    except NotFound:
        return found


def _places(user: Account, query: str) -> list[tuple[str, str, str]]:
    """Returns the label, address and icon of each page and channel that matches."""
    wanted = query.casefold()
    names = [name for name in channels.named_channels(user) if wanted.removeprefix("#") in name]
    pages = [page for page in _pages() if wanted in page[0].casefold()]
    return [*pages, *((name, reverse("web:channel", args=[name]), "hash") for name in names)]


@cache
def _pages() -> list[tuple[str, str, str]]:
    return [(label, reverse(url_name), icon) for label, url_name, icon in PAGES]
