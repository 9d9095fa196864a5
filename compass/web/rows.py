"""The HTML that a page repeats for each agent or ref, built in Python because templates are too slow for a large fleet.

A handle has only letters, digits and hyphens, so it needs no escaping. All other text does.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from html import escape
from typing import Any

from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from boards.schemas import RefState
from boards.summaries import AgentSummary, is_stale
from boards.usage.schemas import Spent
from compass.accounts.models import Account
from compass.accounts.presence import Presence
from compass.refs import Grammar, Ref
from compass.web import components, costs, overlaps
from compass.web.layout import Layout
from compass.web.links import EXTERNAL_LINK, WEB_SCHEMES, linked
from forge.gates import Gate
from forge.observations import OUT_OF_DATE_AFTER
from forge.queries import FoundRow


def tree_rows(tree: Iterable[tuple[int, AgentSummary]], layout: Layout, current: str) -> SafeString:
    rows = []
    for depth, agent in tree:
        handle, halt = agent.handle, agent.summary["halt"]
        state = (layout.presence[handle], agent.activity, halt and halt["kind"], layout.waiting.get(handle, 0))
        rows.append(_tree_row(depth, handle, handle == current, *state))
    return SafeString("".join(rows))


def fleet_rows(
    agents: Iterable[AgentSummary],
    layout: Layout,
    user: Account,
    handles: Mapping[int, str],
    spent: Mapping[int, Spent] | None = None,
    overlapping: Mapping[int, Collection[int]] | None = None,
) -> SafeString:
    """`handles` has, by id, the agents that may be named as a parent. Cost has a column only if any has `spent`."""
    marks = {agent_id: overlaps.chip(others, handles, named=False) for agent_id, others in (overlapping or {}).items()}
    rows = (
        _fleet_row(
            each, layout, handles.get(each.parent_id or 0), spent, marks.get(each.id), own=each.owner_id == user.pk
        )
        for each in agents
    )
    return SafeString("".join(rows))


def parent_options(handles: Iterable[str]) -> SafeString:
    return SafeString("".join([f'<option id="parent-{handle}">{handle}</option>' for handle in handles]))


def ref_chips(state: RefState | Mapping[str, Any], *, in_lane: bool = False) -> SafeString:
    """Returns the chips for a pull request's or issue's state. `in_lane` omits what a lane's heading already says."""
    return SafeString(" ".join(_ref_chips(dict(state), in_lane)))


def as_of_chip(observed_at: datetime | None) -> SafeString:
    """Returns a chip with the age of what a forge last said, or nothing while that is recent."""
    if observed_at is None or datetime.now(UTC) - observed_at <= OUT_OF_DATE_AFTER:
        return SafeString()
    observed = components.ago(observed_at)
    return SafeString(f'<span class="chip">{components.icon("history")}<span>as of {observed}</span></span>')


@lru_cache(maxsize=10_000)  # `reverse` takes longer than the rest of a row.
def agent_url(handle: str) -> str:
    return reverse("web:agent", args=[handle])


@lru_cache(maxsize=10_000)
def pull_request_url(ref: str, route: str = "web:pull_request") -> str:
    repo, number = Ref.from_stored(ref)
    return reverse(route, args=[*repo.split("/"), number])


def link_attributes(row: FoundRow) -> SafeString:
    """A pull request opens in Compass, and an issue on its forge."""
    if row.is_pull_request:
        return format_html('href="{}"', pull_request_url(row.ref))
    address = row.url if row.url.startswith(WEB_SCHEMES) else reverse("web:bridge_issues")
    return format_html('href="{}" target="{target}" rel="{rel}"', address, **EXTERNAL_LINK)


@lru_cache(maxsize=10_000)
def _tree_row(
    depth: int, handle: str, is_current: bool, presence: Presence, activity: str, halt: str | None, waiting: int
) -> str:
    here = ' aria-current="page"' if is_current else ""
    halted = components.state_icon(halt, f"halt: {components.spaced(halt)}") if halt else ""
    return (
        f'<li id="tree-{handle}" data-depth="{min(depth, 3)}"><a class="nav" href="{agent_url(handle)}"{here}>'
        f'<span class="dot is-{presence}" role="img" aria-label="{presence}" title="{presence}"></span>'
        f'<span class="clip">{handle} <small>{escape(activity)}</small></span>'
        f"{halted}{components.count_badge(waiting)}</a></li>"
    )


def _fleet_row(
    agent: AgentSummary,
    layout: Layout,
    parent: str | None,
    spent: Mapping[int, Spent] | None,
    overlap: str | None,
    *,
    own: bool,
) -> str:
    handle, summary = agent.handle, agent.summary
    presence = layout.presence.get(handle) or agent.presence(layout.now)
    written = components.ago(agent.written_at) if agent.written_at else "never"
    if is_stale(presence, agent.unwritten_since, layout.now):
        written = f"{components.chip('stale')} {written}"
    tasks = components.task_bar(summary["task_counts"]) if summary["task_count"] else ""
    halt = _standstill(agent, presence, "you" if own else f"@{agent.owner}")
    cost = f'<td class="col-cost">{costs.cost(spent.get(agent.id), brief=True)}</td>' if spent else ""
    return (
        f'<tr id="row-{handle}" data-item tabindex="-1">'
        f"{_naming_cells(handle, agent.display_name, None if own else agent.owner, parent)}"
        f'<td class="col-presence"><span class="dot is-{presence}"></span> '
        f"{'dormant' if agent.dormant else presence}</td>"
        f'<td class="col-focus">{_doing(agent, layout, overlap)}</td><td class="col-tasks">{tasks}</td>'
        f'<td class="col-waiting">{components.count_badge(layout.waiting.get(handle, 0))}</td>'
        f'<td class="col-halt">{halt}</td>{cost}<td class="col-updated">{written}</td></tr>'
    )


@lru_cache(maxsize=10_000)
def _naming_cells(handle: str, display_name: str, other_owner: str | None, parent: str | None) -> str:
    place = f"under {parent}" if parent else ""
    aside = f"of @{other_owner} {place}" if other_owner else place
    box = f'<input type="checkbox" value="{handle}" aria-label="Select {handle}" autocomplete="off" data-key="x" '
    return (
        f'<td class="col-select">{"" if other_owner else f"<label>{box}data-selects></label>"}</td>'
        f'<th scope="row" class="col-agent"><a href="{agent_url(handle)}" title="{escape(display_name)}" '
        f"data-open>{handle}</a>{aside and f' <small>{aside}</small>'}</th>"
    )


def _doing(agent: AgentSummary, layout: Layout, overlap: str | None) -> str:
    parts = [f'<a class="plain" href="{agent_url(agent.handle)}#overlaps">{overlap}</a>'] if overlap else []
    if steps := agent.summary["steps"]:  # First, because a long title is cut off at its end.
        parts.append(components.step_count(steps["done"], steps["total"]))
    if focus := agent.summary["focus"]:
        parts.append(_line(focus["primary_ref"], focus["title"], layout.grammar))
    if agent.activity:
        parts.append(f'<span class="muted">{_line(None, agent.activity, layout.grammar)}</span>')
    return " ".join(parts)


@lru_cache(maxsize=2000)  # Finding the links in a title takes longer than the rest of its row.
def _line(ref: str | None, text: str, grammar: Grammar) -> str:
    return f"{components.ref_link(ref, grammar)} {linked(text, grammar)}" if ref else linked(text, grammar)


def _standstill(agent: AgentSummary, presence: Presence, person: str) -> str:
    if halt := agent.summary["halt"]:
        return components.halt_chip(halt["kind"], halt["reason"], presence, person)
    return components.chip("stopped", title=agent.stop_reason) if agent.is_stopped else ""


def _ref_chips(state: dict[str, Any], in_lane: bool) -> Iterator[str]:
    if state.get("gate"):
        yield from _pull_request_chips(state, in_lane)
    elif issue_state := state.get("issue_state"):
        name, status = components.spaced(issue_state), state["tracker_status"] or ""
        if not in_lane or status.casefold() not in ("", name):
            yield components.chip(issue_state, status, name)
    if state.get("forge_state", "open") == "open" and (chip := as_of_chip(state["observed_at"])):
        yield chip


def _pull_request_chips(state: dict[str, Any], in_lane: bool) -> Iterator[str]:
    gate = state["gate"]
    if not in_lane or gate not in (Gate.MERGED, Gate.DRAFT, Gate.QUEUED):
        yield components.chip(gate)
    if gate != Gate.DRAFT:
        yield f'<span class="reason">{escape(state["gate_reason"])}</span>'
    if gate in (Gate.MERGED, Gate.CLOSED):
        return
    if not gate.startswith("checks_") and state["checks_state"] != "none":
        look = {"success": "completed", "failure": "failed"}.get(state["checks_state"], "checks_pending")
        yield components.chip(
            look,
            "checks unknown" if state["checks_state"] == "unknown" else "checks",
            f"checks: {state['checks_state']}",
        )
    if state["draft"] and gate != Gate.DRAFT:
        yield components.chip("draft")
    if state["stale_approval"]:
        yield components.chip("stale", "stale approval")
    if state.get("stack_size"):
        tip = "tip" if state["stack_tip_ref"] == state["ref"] else f"tip #{state['stack_tip_ref'].rpartition('#')[2]}"
        yield components.chip("layers", f"stack {state['stack_position']}/{state['stack_size']}, {tip}")
