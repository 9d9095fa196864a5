"""The Bridge: pull requests in lanes, and issues by state."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from boards import ties
from compass.accounts.models import Account
from compass.web import pages
from compass.web.frame import Frame
from compass.web.lanes import Lane, lane_of
from forge import grants
from forge.models import Issue, PullRequest, Row, Subscription
from forge.models.rows import OPEN
from forge.observations import ForgeState, IssueState
from forge.stacks import stacks_among

SHOWN_IN_A_LANE = 20
FINISHED_STAYS = timedelta(days=1)

Card = dict[str, Any]

# Every row is read as far as it takes to place it, and only those that are shown in full.
_PLACES_A_PULL_REQUEST = ("forge_state", "gate", "draft", "in_review", "head_repo", "head_branch", "base_branch")
_SHOWN: dict[type[Row], tuple[str, ...]] = {
    PullRequest: ("gate_reason", "gate_since", "checks_state", "stale_approval"),
    Issue: ("tracker_status",),
}


@pages.page
def pull_requests(request: HttpRequest, user: Account) -> HttpResponse:
    recent = PullRequest.objects.filter(OPEN | Q(closed_at__gt=timezone.now() - FINISHED_STAYS))
    cards = _cards(user, recent.order_by("-gate_since", "pk"), _PLACES_A_PULL_REQUEST)
    _place_in_stacks(cards)

    def lane(card: Card) -> Lane | None:
        return lane_of(card["gate"], draft=card["draft"], in_review=card["in_review"])

    return _show(request, user, PullRequest, cards, Lane, lane)


@pages.page
def issues(request: HttpRequest, user: Account) -> HttpResponse:
    recent = Issue.objects.filter(OPEN | Q(closed_at__gt=timezone.now() - FINISHED_STAYS))
    cards = _cards(user, recent.order_by("-updated_at", "pk"), ["issue_state"])
    states = [state for state in IssueState if state != IssueState.ARCHIVED]
    return _show(request, user, Issue, cards, states, lambda card: card["issue_state"])


def _cards(user: Account, rows: QuerySet[Any], columns: Iterable[str]) -> list[Card]:
    rows = grants.readable(user, rows).exclude(forge_state=ForgeState.DELETED)
    return list(rows.values("id", "ref", "repo", *columns))


def _place_in_stacks(cards: list[Card]) -> None:
    unfinished = (card for card in cards if card["forge_state"] == ForgeState.OPEN)
    places = stacks_among(
        [(card["ref"], card["head_repo"], card["head_branch"], card["base_branch"]) for card in unfinished]
    )
    for card in cards:
        if place := places.get(card["ref"]):
            card |= {"stack_position": place.position, "stack_size": place.size, "stack_tip_ref": str(place.tip)}


def _show(
    request: HttpRequest,
    user: Account,
    model: type[Row],
    cards: list[Card],
    lanes: Iterable[str],
    lane: Callable[[Card], str | None],
) -> HttpResponse:
    frame, filters = Frame.of(user), pages.fields(request, "repo", "agents", "all")
    wanted = [card for card in cards if filters.get("repo", card["repo"]) == card["repo"]]
    if "agents" in filters:
        agents = _agents(model, [card["id"] for card in wanted], frame)
        wanted = [card for card in wanted if agents.get(card["id"])]
    by_lane = defaultdict(list)
    for card in wanted:
        by_lane[lane(card)].append(card)
    drawn = [_lane(name, by_lane[name], whole=filters.get("all") == name) for name in lanes]
    _fill_in(model, {card["id"]: card for each in drawn for group in each["groups"] for card in group}, frame)
    context = {
        "frame": frame,
        "tab": "issues" if model is Issue else "pull_requests",
        "filters": filters,
        "repos": sorted({card["repo"] for card in cards}),
        "lanes": drawn,
        "subscribed": bool(cards) or Subscription.objects.exists(),
    }
    return pages.show(request, "bridge", context)


def _fill_in(model: type[Row], cards: dict[int, Card], frame: Frame) -> None:
    agents = _agents(model, cards, frame)
    for row in model.objects.filter(pk__in=cards).values("id", "url", "title", "author", "observed_at", *_SHOWN[model]):
        cards[row["id"]] |= {**row, "agents": agents.get(row["id"], [])}


def _agents(model: type[Row], row_ids: Collection[int], frame: Frame) -> dict[int, list[str]]:
    handles = {member.id: member.handle for member in frame.fleet}
    return {
        row_id: sorted(handles[agent_id] for agent_id in agent_ids if agent_id in handles)
        for row_id, agent_ids in ties.agents_by_row(model, row_ids, was_open=True).items()
    }


def _lane(name: str, cards: list[Card], *, whole: bool) -> dict[str, Any]:
    """The cards of one stack come together, from its tip down."""
    stacks = defaultdict(list)
    for card in cards:
        stacks[card.get("stack_tip_ref", card["ref"])].append(card)
    groups = [sorted(stack, key=lambda card: -card.get("stack_position", 0)) for stack in stacks.values()]
    before = itertools.accumulate(map(len, groups), initial=0)
    shown = [group for group, count in zip(groups, before, strict=False) if whole or count < SHOWN_IN_A_LANE]
    return {"name": name, "count": len(cards), "groups": shown, "hidden": len(cards) - sum(map(len, shown))}
