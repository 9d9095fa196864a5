"""The rows that a page has one of for each agent or ref. A handle needs no escaping; all other text does."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from html import escape
from typing import Any

from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe

from boards.derived import is_stale
from boards.schemas import RefState
from boards.summaries import Member
from compass.web import parts
from compass.web.frame import Frame
from compass.web.links import linked
from forge.gates import Gate

OLD_OBSERVATION = timedelta(minutes=10)


def tree_rows(tree: Iterable[tuple[int, Member]], frame: Frame, current: str) -> SafeString:
    return mark_safe("".join(_tree_row(depth, member, frame, current) for depth, member in tree))


def fleet_rows(members: Iterable[Member], frame: Frame) -> SafeString:
    return mark_safe("".join(_fleet_row(member, frame) for member in members))


def ref_chips(state: RefState | Mapping[str, Any], *, in_lane: bool = False) -> SafeString:
    """In a lane of the Bridge, what the lane says is left out."""
    return mark_safe(" ".join(_ref_chips(dict(state), in_lane)))


def _tree_row(depth: int, member: Member, frame: Frame, current: str) -> str:
    handle, presence, halt = member.handle, member.presence(frame.now), member.summary["halt"]
    here = ' aria-current="page"' if handle == current else ""
    halted = parts.mark(halt["kind"], f"halt: {parts.words(halt['kind'])}") if halt else ""
    return (
        f'<li id="tree-{handle}" data-depth="{min(depth, 3)}"><a class="nav" href="/agents/{handle}"{here}>'
        f'<span class="dot is-{presence}" role="img" aria-label="{presence}" title="{presence}"></span>'
        f'<span class="clip">{handle} <small>{escape(member.activity)}</small></span>'
        f"{halted}{parts.count(frame.waiting[handle])}</a></li>"
    )


def _fleet_row(member: Member, frame: Frame) -> str:
    summary, presence, doing = member.summary, member.presence(frame.now), []
    if focus := summary["focus"]:
        doing += [parts.ref_link(focus["primary_ref"], frame.grammar)] if focus["primary_ref"] else []
        doing.append(linked(focus["title"], frame.grammar))
    if member.activity:
        doing.append(mark_safe(f'<span class="muted">{linked(member.activity, frame.grammar)}</span>'))
    written = parts.ago(member.written_at) if member.written_at else "never"
    cells = {
        "presence": f'<span class="dot is-{presence}"></span> {presence}',
        "focus": " ".join(doing),
        "tasks": parts.task_bar(summary["task_counts"]) if summary["task_count"] else "",
        "waiting": parts.count(frame.waiting[member.handle]),
        "halt": parts.halt_chip(halt["kind"], halt["reason"], presence) if (halt := summary["halt"]) else "",
        "updated": f"{parts.chip('stale')} {written}" if is_stale(presence, member.written_at, frame.now) else written,
    }
    return (
        f'<tr id="row-{member.handle}" data-item tabindex="-1"><th scope="row" class="col-agent">'
        f'<a href="/agents/{member.handle}" title="{escape(member.display_name)}" data-open>{member.handle}</a></th>'
        + "".join(f'<td class="col-{column}">{cell}</td>' for column, cell in cells.items())
        + "</tr>"
    )


def _ref_chips(state: dict[str, Any], in_lane: bool) -> Iterator[str]:
    if state.get("gate"):
        yield from _pull_request_chips(state, in_lane)
    elif state.get("issue_state") and (state["tracker_status"] or not in_lane):
        yield parts.chip(state["issue_state"], state["tracker_status"] or "", parts.words(state["issue_state"]))
    unfinished = state.get("forge_state", "open") == "open"
    if unfinished and state["observed_at"] and timezone.now() - state["observed_at"] > OLD_OBSERVATION:
        yield f'<span class="chip">{parts.icon("history")}<span>as of {parts.ago(state["observed_at"])}</span></span>'


def _pull_request_chips(state: dict[str, Any], in_lane: bool) -> Iterator[str]:
    gate = state["gate"]
    if not in_lane or gate not in (Gate.MERGED, Gate.DRAFT, Gate.QUEUED):
        yield parts.chip(gate)
    if gate != Gate.DRAFT:
        yield f'<span class="reason">{escape(state["gate_reason"])}</span>'
    if gate in (Gate.MERGED, Gate.CLOSED):
        return
    if not gate.startswith("checks_") and state["checks_state"] != "none":
        look = {"success": "completed", "failure": "failed", "pending": "checks_pending"}[state["checks_state"]]
        yield parts.chip(look, "checks", f"checks: {state['checks_state']}")
    if state["draft"] and gate != Gate.DRAFT:
        yield parts.chip("draft")
    if state["stale_approval"]:
        yield parts.chip("stale", "stale approval")
    if state.get("stack_size"):
        tip = "tip" if state["stack_tip_ref"] == state["ref"] else f"tip #{state['stack_tip_ref'].rpartition('#')[2]}"
        yield parts.chip("layers", f"stack {state['stack_position']}/{state['stack_size']}, {tip}")
