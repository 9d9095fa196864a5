"""Writes history as the text of a tool result."""

from django.utils.text import Truncator

from boards.history.schemas import Entry, HistoryPage
from boards.history.selectors import cursor_after
from boards.tool_text import write_continuation
from compass.core.ages import duration_in_words
from compass.core.fence import Fence

BUDGET = 8000
"""In characters. The entry that passes it is the last, and a cursor leads to the rest."""
LONGEST_DETAIL = 160


def describe(page: HistoryPage) -> str:
    if not page.results:
        return "Nothing has happened that matches. An earlier since may find more."
    fence, cursor = Fence(), page.next
    for entry in page.results:
        _write(fence, entry)
        if len(str(fence)) > BUDGET and entry is not page.results[-1]:
            cursor = cursor_after(entry)
            break
    write_continuation(fence, cursor)
    return str(fence)


def _write(fence: Fence, entry: Entry) -> None:
    fence.mark(
        entry.kind,
        " | ".join(filter(None, [entry.title, Truncator(entry.detail).chars(LONGEST_DETAIL)])),
        at=f"{entry.at:%Y-%m-%dT%H:%MZ}",
        agent=entry.agent,
        key=entry.task_key,
        ref=entry.ref,
        state=None if entry.state and entry.kind.endswith(entry.state) else entry.state,
        other_agent=entry.other_agent,
        ask_id=entry.ask_id,
        waited=entry.waited_on and f"{duration_in_words(entry.waited_seconds or 0)} on {entry.waited_on}",
    )
