"""The words of a hand-over: for the successor, and for whoever asked for it."""

from collections.abc import Sequence, Sized

from asks.models import Ask
from boards.refs.states import BoardRef
from boards.schemas import Halt, HandedOver, Task
from compass.core.fence import one_line, quoted


def briefing(tasks: Sequence[Task], rows: Sequence[BoardRef], asks: Sequence[Ask], halt: Halt | None) -> str:
    """Lists what the successor was given. Notes come last, because a long notice is cut."""
    lines = [" ".join([f"task {quoted(task.key)} ({task.state}): {task.title}", *task.own_refs]) for task in tasks]
    for row in {row.ref: row for row in rows}.values():
        state = " ".join(filter(None, [row.gate or row.issue_state, row.gate_reason and f"({row.gate_reason})"]))
        lines.append(f"{row.ref} is {state}" + (f", on the branch {row.head_branch}" if row.head_branch else ""))
    lines += [f"ask {ask.pk} ({ask.state}): {ask.header}" for ask in asks]
    if halt:
        lines.append(f"it had halted as {halt.kind}: {halt.reason}")
    for task in tasks:
        for entry in task.waits:
            verb = "no longer waits" if entry.cleared_at else "waits"
            lines.append(f"{quoted(task.key)} {verb} on {entry.agent or entry.on}: {entry.ref or entry.what}")
        if task.note:
            lines.append(f"note on {quoted(task.key)}: {task.note}")
    return "\n".join(map(one_line, lines))


def summary(done: HandedOver) -> str:
    """Holds nobody's words but Compass's, so it needs no fence."""
    counts: dict[str, Sized] = {
        "task": done.tasks,
        "pull request": done.pull_requests,
        "issue": done.issues,
        "ask": done.asks,
    }
    moved = ", ".join(f"{len(each)} {noun}{'s' * (len(each) > 1)}" for noun, each in counts.items() if each)
    said = f"Handed from @{done.agent} to @{done.to}: {moved}." if moved else f"@{done.agent} has no work left."
    return " ".join([said, *([f"@{done.agent} is retired."] if done.retired else []), *done.warnings])
