"""The Bridge: pull requests in lanes, and issues by state."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import timedelta
from typing import Any

from django.db.models import OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from boards.overlaps.selectors import agents_by_ref_and_branch
from boards.refs import queries
from compass.accounts.models import Account
from compass.accounts.sessions import signed_in
from compass.core import prepared
from compass.core.periods import LATEST
from compass.web import overlaps
from compass.web.bridge_cards import Card
from compass.web.bridge_lanes import Lane, lane_of
from compass.web.forms import filled_in
from compass.web.layout import Layout
from compass.web.request import SignedInRequest
from forge import grants
from forge.models import Issue, PullRequest, Row, Subscription
from forge.models.rows import OPEN
from forge.observations import ForgeState, IssueState

SHOWN_IN_A_LANE = 20
CLOSED_SHOWN_FOR = timedelta(days=1)


class _Reads:
    """Every row is read with the columns that decide its lane and stack. Only the cards shown get their details."""

    def __init__(self, model: type[Row], newest: str, *, lane: Iterable[str], details: Iterable[str]) -> None:
        self.model, self._newest = model, newest
        self._lane = ("id", "ref", "repo", *lane)
        self._details = ("id", "url", "title", "author", "observed_at", *details)
        self._recent, self._chosen = grants.Query(self._build_recent), prepared.Query(self._build_chosen)

    def cards(self, user: Account) -> list[Card]:
        rows = self._recent(user, since=timezone.now() - CLOSED_SHOWN_FOR)
        return [dict(zip(self._lane, row, strict=True)) for row in rows]

    def details(self, ids: Collection[int]) -> list[Card]:
        return [dict(zip(self._details, row, strict=True)) for row in self._chosen(ids=list(ids))]

    def _build_recent(self, scope: grants.GrantScope) -> QuerySet[Any, Any]:
        # With two ends, PostgreSQL takes a range for a narrow one without seeing its values.
        lately = Q(closed_at__gt=prepared.Parameter("since"), closed_at__lte=LATEST)
        rows = self.model.objects.filter(OPEN | lately, scope.covers(OuterRef("service"), OuterRef("repo")))
        return rows.exclude(forge_state=ForgeState.DELETED).order_by(self._newest, "pk").values_list(*self._lane)

    def _build_chosen(self) -> QuerySet[Any, Any]:
        return self.model.objects.filter(pk__in=prepared.IdList("ids")).values_list(*self._details)


_PULL_REQUESTS = _Reads(
    PullRequest,
    "-gate_since",
    lane=("forge_state", "gate", "draft", "in_review", "stack_position", "stack_size", "stack_tip_ref"),
    details=("gate_reason", "gate_since", "checks_state", "stale_approval", "head_branch"),
)
_ISSUES = _Reads(Issue, "-updated_at", lane=["issue_state"], details=["tracker_status"])


@require_safe
@never_cache
@signed_in
def pull_requests(request: SignedInRequest) -> HttpResponse:
    def lane(card: Card) -> Lane | None:
        return lane_of(card["gate"], draft=card["draft"], in_review=card["in_review"])

    return _render_bridge(request, request.user, _PULL_REQUESTS, Lane, lane)


@require_safe
@never_cache
@signed_in
def issues(request: SignedInRequest) -> HttpResponse:
    states = [state for state in IssueState if state != IssueState.ARCHIVED]
    return _render_bridge(request, request.user, _ISSUES, states, lambda card: card["issue_state"])


def _render_bridge(
    request: HttpRequest,
    user: Account,
    reads: _Reads,
    lanes: Iterable[str],
    lane: Callable[[Card], str | None],
) -> HttpResponse:
    model, cards = reads.model, reads.cards(user)
    layout, filters = Layout.for_user(user), filled_in(request.GET, "repo", "agents", "all")
    wanted = [card for card in cards if filters.get("repo", card["repo"]) == card["repo"]]
    if "agents" in filters:
        agents = _handles_by_row(model, [card["id"] for card in wanted], layout)
        wanted = [card for card in wanted if agents.get(card["id"])]
    by_lane = defaultdict(list)
    for card in wanted:
        by_lane[lane(card)].append(card)
    shown_lanes = [_lane(name, by_lane[name], whole=filters.get("all") == name) for name in lanes]
    shown = {card["id"]: card for each in shown_lanes for group in each["groups"] for card in group}
    _add_details(reads, shown, layout)
    _mark_overlaps(user, shown.values(), layout)
    context = {
        "layout": layout,
        "tab": "issues" if model is Issue else "pull_requests",
        "filters": filters,
        "repos": sorted({card["repo"] for card in cards}),
        "lanes": shown_lanes,
        "subscribed": bool(cards) or Subscription.objects.exists(),
    }
    return render(request, "web/bridge.html", context)


def _add_details(reads: _Reads, cards: dict[int, Card], layout: Layout) -> None:
    agents = _handles_by_row(reads.model, cards, layout)
    for row in reads.details(cards):
        cards[row["id"]] |= {**row, "agents": agents.get(row["id"], [])}


def _mark_overlaps(user: Account, cards: Iterable[Card], layout: Layout) -> None:
    """Marks what two agents have taken, and a pull request whose branch changes the same paths as another agent."""
    handles = {agent.id: agent.handle for agent in layout.fleet}
    found = agents_by_ref_and_branch(user, handles)
    for card in cards:
        if card["ref"] in found:
            card["overlap"] = overlaps.chip(found[card["ref"]], handles, named=False)
        elif card.get("agents") and card.get("forge_state") == ForgeState.OPEN:
            card["overlap"] = overlaps.chip(found.get((card["repo"], card["head_branch"]), ()), handles)


def _handles_by_row(model: type[Row], row_ids: Collection[int], layout: Layout) -> dict[int, list[str]]:
    """Returns, by row id, the visible agents that have the row on their board."""
    handles = {agent.id: agent.handle for agent in layout.fleet}
    return {
        row_id: sorted(handles[agent_id] for agent_id in agent_ids if agent_id in handles)
        for row_id, agent_ids in queries.agents_by_row(model, row_ids, was_open=True).items()
    }


def _lane(name: str, cards: list[Card], *, whole: bool) -> dict[str, Any]:
    """Returns a lane's template context. The cards of one stack form a group, ordered from its tip down."""
    stacks = defaultdict(list)
    for card in cards:
        stacks[card.get("stack_tip_ref") or card["ref"]].append(card)
    groups = [sorted(stack, key=lambda card: -(card.get("stack_position") or 0)) for stack in stacks.values()]
    before = itertools.accumulate(map(len, groups), initial=0)
    shown = [group for group, count in zip(groups, before, strict=False) if whole or count < SHOWN_IN_A_LANE]
    return {"name": name, "count": len(cards), "groups": shown, "hidden": len(cards) - sum(map(len, shown))}
