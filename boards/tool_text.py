"""Writes boards and rosters as the text of a tool result. A board's parts are in the same order as on its page."""

import re
from collections.abc import Iterable
from datetime import datetime

from django.utils import timezone

from boards.overlaps.selectors import Excerpt
from boards.overlaps.telling import PATHS_NAMED
from boards.schemas import Board, Halt, RefState, RosterEntry, Task, Waiting, WrittenBoard
from compass.core.fence import Fence, one_line, quoted
from forge.observations import OUT_OF_DATE_AFTER, ForgeState

OVERLAPS_SHOWN = 5

_ROW_STRUCTURE = re.compile(r'[·•∙⋅‧()\[\]<>"@]')


def write_board(fence: Fence, board: Board, overlaps: Excerpt | None = None) -> None:
    fence.open(
        "board",
        agent=board.agent,
        name=board.display_name,
        presence=board.presence,
        focus=board.focus,
        written_at=_minute(board.written_at) or "never",
        stale=board.stale or None,
        matched=board.matched_task_keys,
    )
    refs = {state.ref: state for state in board.refs}
    if board.halt:
        write_halt(fence, board.halt)
        _write_known(fence, [board.halt.ref], refs)
    for task in board.tasks:
        _write_task(fence, task, refs)
    for ask in board.asks:
        state = "answered" if ask.answered else "open"
        fence.mark("ask", ask.header, id=ask.id, state=state, ref=ask.ref, mirror=ask.mirror_url or ask.mirror_state)
    for ref in board.untracked_refs:
        _write_ref(fence, "untracked", refs[ref])
    if overlaps:
        _write_overlaps(fence, board.agent, overlaps)
    fence.close("board")


def write_halt(fence: Fence, halt: Halt) -> None:
    fence.mark("halt", halt.reason, kind=halt.kind, ref=halt.ref, cleared=_minute(halt.cleared_at))


def write_wait(fence: Fence, entry: Waiting) -> None:
    cleared = _minute(entry.cleared_at)
    fence.mark(
        "waiting", entry.what, on=entry.on, agent=entry.agent, ref=entry.ref, blocks=entry.blocks, cleared=cleared
    )


def write_roster(fence: Fence, rows: Iterable[tuple[int, RosterEntry]]) -> None:
    """`rows` pairs each entry with its depth."""
    fence.open("roster")
    for depth, entry in rows:
        fence.line("  " * min(depth, 20) + _row(entry))
    fence.close("roster")


def write_continuation(fence: Fence, cursor: str | None) -> None:
    if cursor:
        fence.mark("more", "There are more. Call again with this cursor and the same filters.", cursor=cursor)


def describe_change(before: WrittenBoard, after: WrittenBoard, untracked: list[str]) -> str:
    """Returns the reply to `compass_update_board`: what changed, and the open pull requests that no task names."""
    old, new = ({task.key: task for task in board.tasks} for board in (before, after))
    changed = {
        "added": [key for key in new if key not in old],
        "updated": [key for key in new if key in old and new[key] is not old[key]],
        "removed": [key for key in old if key not in new],
    }
    parts = [f"{verb} {', '.join(map(quoted, keys))}" for verb, keys in changed.items() if keys]
    if after.focus != before.focus:
        parts.append(f"focus {quoted(after.focus)}" if after.focus else "focus cleared")
    if after.halt != before.halt:
        parts.append(f"halt {after.halt.kind}" if after.halt else "halt cleared")
    saved = f"Board saved: {'; '.join(parts) or 'nothing changed, marked as still true'}."
    rest = f" and {len(untracked) - 10} more" if len(untracked) > 10 else ""
    return f"{saved}\nOpen PRs of yours on no task: {', '.join(untracked[:10])}{rest}." if untracked else saved


def _write_task(fence: Fence, task: Task, refs: dict[str, RefState]) -> None:
    fence.mark("task", task.title, key=task.key, state=task.state, primary_ref=task.primary_ref, refs=task.refs)
    _write_known(fence, task.own_refs, refs)
    if task.note:
        fence.mark("note", task.note)
    for entry in task.waits:
        write_wait(fence, entry)
        _write_known(fence, [] if entry.ref in task.own_refs else [entry.ref], refs)
    for subagent in task.subagents:
        fence.mark("subagent", subagent.description, agent=subagent.agent, status=subagent.status)


def _write_overlaps(fence: Fence, handle: str, overlaps: Excerpt) -> None:
    for overlap in overlaps.first:
        other, task = overlap.other_than(handle)
        paths = {"repo": overlap.repo, "paths": overlap.paths[:PATHS_NAMED], "path_count": overlap.path_count or None}
        fence.mark("overlap", task.title if task else "", agent=other, ref=overlap.ref, **paths)
    if rest := overlaps.total - len(overlaps.first):
        fence.mark("more_overlaps", count=rest)


def _write_known(fence: Fence, named: Iterable[str | None], refs: dict[str, RefState]) -> None:
    for ref in named:
        if ref and refs[ref].kind != "unknown":
            _write_ref(fence, "ref", refs[ref])


def _write_ref(fence: Fence, marker: str, state: RefState) -> None:
    seen = state.observed_at if state.forge_state == ForgeState.OPEN else None
    fence.mark(
        marker,
        state.title or "",
        ref=state.ref,
        gate=state.gate,
        reason=state.gate_reason,
        checks=state.checks_state,
        stale_approval=state.stale_approval or None,
        stack=state.stack_size and f"{state.stack_position}/{state.stack_size}, tip {state.stack_tip_ref}",
        state=state.issue_state,
        status=state.tracker_status,
        owned=state.owned or None,
        as_of=f"{seen:%Y-%m-%dT%H:%MZ}" if seen and timezone.now() - seen > OUT_OF_DATE_AFTER else None,
    )


def _row(entry: RosterEntry) -> str:
    board = entry.board
    name = entry.display_name and f"({_cell(entry.display_name)})"
    focus = [board.focus.primary_ref, _cell(board.focus.title)] if board.focus else []
    cells = [
        " ".join(filter(None, [f"- @{entry.handle}", name, f"[{entry.presence}]", *focus])),
        _counted(board.task_count, "task"),
        board.waiting_on_operator and f"{board.waiting_on_operator} waiting on operator",
        board.open_asks and _counted(board.open_asks, "open ask"),
        board.halt and f"halt {board.halt.kind} {board.halt.ref or ''}".rstrip(),
        board.halt and board.halt.cleared_at and "which has cleared",
        board.stale and "stale",
        entry.stopped and f"stopped {quoted(entry.stopped)}",
        entry.dormant and "dormant",
        entry.activity and f"doing {quoted(entry.activity)}",
    ]
    return " · ".join(str(cell) for cell in cells if cell)


def _cell(text: str) -> str:
    """Quotes text that could otherwise be mistaken for further cells of the row."""
    return quoted(text) if _ROW_STRUCTURE.search(text) else one_line(text)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _minute(moment: datetime | None) -> str | None:
    return moment.strftime("%Y-%m-%dT%H:%MZ") if moment else None
