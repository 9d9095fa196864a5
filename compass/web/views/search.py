"""The results in the search box."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from boards import summaries
from boards.search import matching_tasks
from compass.accounts import channels
from compass.accounts.selectors import seen_one_by_one
from compass.accounts.sessions import signed_in
from compass.web.request import SignedInRequest
from forge import selectors as forge

PAGES = [
    ("Inbox", "web:inbox", "inbox"),
    ("Fleet", "web:fleet", "layout-list"),
    ("Bridge", "web:bridge", "git-pull-request"),
    ("Issues", "web:bridge_issues", "circle-dot"),
    ("Channels", "web:channels", "hash"),
    ("Settings", "web:settings", "settings"),
    ("Connect an agent", "web:connect", "plug"),
]


@require_safe
@never_cache
@signed_in
def results(request: SignedInRequest) -> HttpResponse:
    query = request.GET.get("q", "").strip()[:200]
    wanted = query.casefold().lstrip("@#")
    shared = channels.readable(request.user).filter(home_of=None).order_by("name").values_list("name", flat=True)
    places = [(label, reverse(url_name), icon) for label, url_name, icon in PAGES]
    places += [(name, reverse("web:channel", args=[name]), "hash") for name in shared]
    agents = [
        each for each in summaries.fleet(request.user.pk) if wanted in f"{each.handle} {each.display_name}".casefold()
    ]
    if all(each.handle != wanted for each in agents):  # A dormant or retired agent is found by its whole handle.
        agents += summaries.of(seen_one_by_one(request.user).filter(handle=wanted))
    context = {
        "query": query,
        "agents": sorted(agents, key=lambda each: (each.retired, not each.handle.startswith(wanted)))[:6]
        if query
        else [],
        "tasks": matching_tasks(request.user, query, forge.grammar(), limit=12) if query else [],
        "places": [place for place in places if wanted in place[0].casefold()][:8],
    }
    return render(request, "web/search.html", context)
