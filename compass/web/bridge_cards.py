"""The cards in a lane of the Bridge, built in Python for the same reason as the rows in rows.py."""

from collections.abc import Iterable
from html import escape
from typing import Any

from django.utils.safestring import SafeString

from compass.web import components, links, rows

Card = dict[str, Any]


def bridge_cards(groups: Iterable[list[Card]]) -> SafeString:
    """Each group is a stack, or one card alone."""
    return SafeString("".join(map(_group, groups)))


def _group(cards: list[Card]) -> str:
    name = escape(cards[0].get("stack_tip_ref") or cards[0]["ref"])
    # A card has no URL if its row was deleted between the view's two queries.
    return f'<ol class="list" id="group-{name}">{"".join(_card(card) for card in cards if card.get("url"))}</ol>'


def _card(card: Card) -> str:
    ref, title, opens, since = card["ref"], escape(card["title"]), " data-open", ""
    if "gate" in card:  # A pull request opens in Compass, and an issue on its forge.
        title, opens = f'<a class="plain" href="{escape(rows.pull_request_url(ref))}" data-open>{title}</a>', ""
        since = f'<span class="end">{components.age(card["gate_since"])}</span>'
    agents = "".join(f'<a href="{rows.agent_url(handle)}">@{handle}</a> ' for handle in card["agents"])
    author = f"<span>{escape(card['author'])}</span>"
    return (
        f'<li class="card" id="card-{escape(ref)}" data-item tabindex="-1">'
        f'<p class="clip"{opens}>{links.anchor(card["url"], ref)}</p> <h3>{title}</h3> '
        f'<p class="line">{rows.ref_chips(card, in_lane=True)}{card.get("overlap", "")}</p> '
        f'<p class="meta">{agents or author}{since}</p></li>'
    )
