"""The results in the search box."""

from django.http import HttpRequest, HttpResponse

from boards import summaries
from boards.search import matching_tasks
from compass.accounts import channels
from compass.accounts.models import Account
from compass.web import pages
from forge import selectors as forge

PAGES = [
    ("Inbox", "/", "inbox"),
    ("Fleet", "/fleet", "layout-list"),
    ("Bridge", "/bridge", "git-pull-request"),
    ("Issues", "/bridge/issues", "circle-dot"),
    ("Channels", "/channels", "hash"),
    ("Settings", "/settings", "settings"),
    ("Connect an agent", "/connect", "plug"),
]


@pages.page
def results(request: HttpRequest, user: Account) -> HttpResponse:
    query = request.GET.get("q", "").strip()[:200]
    wanted = query.casefold().lstrip("@#")
    shared = channels.readable(user).filter(home_of=None).order_by("name").values_list("name", flat=True)
    places = [*PAGES, *((name, f"/channels/{name}", "hash") for name in shared)]
    agents = [each for each in summaries.fleet(user.pk) if wanted in f"{each.handle} {each.display_name}".casefold()]
    context = {
        "query": query,
        "agents": sorted(agents, key=lambda each: (each.retired, not each.handle.startswith(wanted)))[:6]
        if query
        else [],
        "tasks": matching_tasks(user, query, forge.grammar(), limit=12) if query else [],
        "places": [place for place in places if wanted in place[0].casefold()][:8],
    }
    return pages.show(request, "search", context)
