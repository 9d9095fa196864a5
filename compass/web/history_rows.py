"""Puts history entries into the words and icons of a timeline."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from django.urls import reverse

from boards.history.schemas import PULL_REQUEST_KINDS, Entry, EntryKind, WaitedOn
from compass.core.ages import duration_in_words
from compass.web.components import spaced

_PARTIES = {
    WaitedOn.PEOPLE: "people",
    WaitedOn.CI: "CI",
    WaitedOn.AGENTS: "other agents",
    WaitedOn.EXTERNAL: "something outside",
}
# A label and an icon. Where one is empty, the entry's state gives it.
_LOOKS = {
    EntryKind.TASK_ADDED: ("Added", "plus"),
    EntryKind.TASK_LINKED: ("Linked", "link"),
    EntryKind.TASK_STATE_CHANGED: ("", ""),
    EntryKind.TASK_DONE: ("Finished", "done"),
    EntryKind.TASK_REMOVED: ("Removed", "archived"),
    EntryKind.TASK_HANDED_OVER: ("Handed to {other}", "arrow-right-left"),
    EntryKind.TASK_RECEIVED: ("Taken over from {other}", "arrow-right-left"),
    EntryKind.WAIT_ENDED: ("Wait ended", "cleared"),
    EntryKind.HALTED: ("Halted, {state}", ""),
    EntryKind.HALT_ENDED: ("Halt ended", "cleared"),
    EntryKind.ASK_POSTED: ("Asked", "ask"),
    EntryKind.ASK_ANSWERED: ("Answered", "answered"),
    EntryKind.ASK_WITHDRAWN: ("Withdrawn", "withdrawn"),
    EntryKind.APPROVAL_DECIDED: ("", "permission"),
    EntryKind.PULL_REQUEST_OPENED: ("Opened", "git-pull-request"),
    EntryKind.PULL_REQUEST_GATE_CHANGED: ("", ""),
    EntryKind.PULL_REQUEST_MERGED: ("", ""),
    EntryKind.PULL_REQUEST_CLOSED: ("", ""),
    EntryKind.AGENT_STOPPED: ("Stopped", "stopped"),
}


@dataclass
class Row:
    entry: Entry
    agents: list[str]
    """More than one where several agents work on a pull request."""
    label: str
    icon: str
    url: str
    waited: str


def rows(entries: Sequence[Entry]) -> list[Row]:
    """Gives one row to a change that has an entry for each of its agents."""
    received = {(each.task_id, each.other_agent, each.agent) for each in entries if _is_receipt(each)}
    shown: dict[object, Row] = {}
    for entry in entries:
        if entry.kind == EntryKind.TASK_HANDED_OVER and (entry.task_id, entry.agent, entry.other_agent) in received:
            continue
        change = (entry.kind, entry.ref, entry.at) if entry.kind in PULL_REQUEST_KINDS else entry.id
        shown.setdefault(change, _row(entry)).agents.append(entry.agent)
    return list(shown.values())


def waits(shown: Iterable[Row]) -> list[str]:
    """Returns how long these waited on each party, the longest first. Waits that overlap count once."""
    ended = [row.entry for row in shown if row.entry.waited_on and row.entry.waited_seconds]
    totals, counted_from = Counter[WaitedOn](), dict[WaitedOn, float]()
    for entry in sorted(ended, key=lambda entry: entry.at, reverse=True):
        assert entry.waited_on
        end = min(entry.at.timestamp(), counted_from.get(entry.waited_on, float("inf")))
        counted_from[entry.waited_on] = start = min(end, entry.at.timestamp() - (entry.waited_seconds or 0))
        totals[entry.waited_on] += round(end - start)
    return [_waited(party, seconds) for party, seconds in totals.most_common()]


def history_url(**filters: object) -> str:
    return f"{reverse('web:history')}?{urlencode({name: value for name, value in filters.items() if value})}"


def _is_receipt(entry: Entry) -> bool:
    return entry.kind == EntryKind.TASK_RECEIVED


def _row(entry: Entry) -> Row:
    label, icon = _LOOKS[entry.kind]
    state, other = entry.state or "", f"@{entry.other_agent}" if entry.other_agent else "another agent"
    label = label.format(other=other, state=spaced(state)) or spaced(state).capitalize()
    is_long = entry.waited_on and (entry.waited_seconds or 0) >= 60
    waited = _waited(entry.waited_on, entry.waited_seconds or 0) if entry.waited_on and is_long else ""
    return Row(entry, [], label, icon or state, _url(entry), waited)


def _waited(party: WaitedOn, seconds: int) -> str:
    return f"{duration_in_words(seconds)} on {_PARTIES[party]}"


def _url(entry: Entry) -> str:
    if entry.ask_id:
        return reverse("web:message", args=[entry.ask_id])
    if entry.task_id and entry.kind not in PULL_REQUEST_KINDS:
        return history_url(task_id=entry.task_id)
    return history_url(ref=entry.ref) if entry.ref else reverse("web:agent", args=[entry.agent])
