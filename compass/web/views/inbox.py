"""The inbox, which is the home page."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from compass.accounts.selectors import sharing_owners
from compass.accounts.sessions import signed_in
from compass.approvals.selectors import is_away
from compass.inbox import selectors
from compass.web import inbox_kept, inbox_rows
from compass.web.inbox_list import arrange
from compass.web.layout import Layout
from compass.web.request import SignedInRequest
from compass.web.views import away, checklist, connect

SHOWN = 50


@require_safe
@never_cache
@signed_in
def inbox(request: SignedInRequest) -> HttpResponse:
    user = request.user
    layout = Layout.for_user(user)
    own = {item.id: item for item in [*layout.inbox, *layout.resting]}
    team = selectors.team_items(user, layout.fleet)
    current = {item.id: item for item in team} | own
    tabs = {
        "": layout.inbox,
        "team": [item for item in team if not item.rest],
        "resting": [item for item in current.values() if item.rest],
    }
    tab = wanted if (wanted := request.GET.get("tab", "")) in tabs else ""
    listed = {item.id: item for item in tabs[tab]}
    kept = inbox_kept.Kept.read(request, layout, current)
    listing = arrange(
        list((kept.held | listed).values()),
        unfolded=request.GET.getlist("unfold"),
        pinned=kept.ids,
        limit=None if "all" in request.GET else SHOWN,
    )
    has_team = bool(sharing_owners(user))
    context = {
        "layout": layout,
        "away": is_away(user.pk),
        "tab": tab,
        "is_resting_tab": tab == "resting",
        "has_team": has_team,
        "team": tabs["team"],
        "resting": tabs["resting"],
        "rows": inbox_rows.rows(user, layout, listing, listed=listed, left=kept.left),
        "cut": listing.cut,
        **({} if tab else away.summary_context(request)),
        **({} if listing.items or tab or has_team else connect.welcome_context(request, layout)),
        **({} if listing.items or tab else checklist.context(request.user)),
    }
    return render(request, "web/inbox.html", context)
