"""The rows of Settings > My agents, built in Python for the same reason as those in rows.py."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from html import escape
from typing import NamedTuple

from django.urls import reverse
from django.utils.safestring import SafeString

from compass.web.rows import agent_url

_BUTTON = '<button class="button quiet small" name="{}" value="{}">{}</button>'
_WHEN_RETIRED = _BUTTON.format("retired", "false", "Bring back")
_OTHERWISE = _BUTTON.format("rotate", "1", "New token") + _BUTTON.format("retired", "true", "Retire")


class OwnAgent(NamedTuple):
    handle: str
    display_name: str
    retired_at: datetime | None
    dormant_since: datetime | None


def own_agent_rows(agents: Iterable[OwnAgent]) -> SafeString:
    return SafeString("".join(map(_row, agents)))


@lru_cache(maxsize=10_000)  # `reverse` is most of its cost.
def _row(agent: OwnAgent) -> str:
    handle, address = agent.handle, reverse("web:change_agent", args=[agent.handle])
    if agent.retired_at:
        remark, buttons, question = "retired", _WHEN_RETIRED, f"Bring @{handle} back? It will need a new token."
    else:
        remark = "dormant" if agent.dormant_since else escape(agent.display_name)
        buttons, question = _OTHERWISE, f"The present token of @{handle} will stop working. Go on?"
    return (
        f'<li id="agent-{handle}"><form class="row wraps" hx-post="{address}" hx-confirm="{question}">'
        f'<a class="plain clip" href="{agent_url(handle)}"><b>{handle}</b> <span class="muted">{remark}</span></a> '
        f"{buttons}<output></output></form></li>"
    )
