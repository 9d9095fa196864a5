"""Tells other agents what a patch means for them: that one waits on them, or that their child has halted.

Each function compares the board before and after, and makes no query if the patch has changed nothing of its kind.
"""

from difflib import get_close_matches

from boards import waits
from boards.schemas import Halt, HaltKind, WrittenBoard
from compass.accounts.models import IN_USE, Account
from compass.accounts.presence import Presence
from compass.accounts.selectors import visible_agents
from compass.comms import notices
from compass.comms.models import NoticeKind


def tell_the_awaited(agent: Account, before: WrittenBoard, after: WrittenBoard) -> list[str]:
    """Returns a warning for each new wait that the agent named in it will not hear of."""
    old, new = waits.on_agents(before), waits.on_agents(after)
    if not (changed := old.keys() ^ new.keys()):
        return []
    handles = {handle for handle, _ in changed}
    known = {other.handle: other for other in visible_agents(agent).filter(handle__in=handles)}
    for handle, ref in sorted(changed, key=str):
        if (other := known.get(handle)) is None:
            continue
        key = f"wait of {agent.pk} for {ref}"
        if entry := new.get((handle, ref)):
            sentence = f"the agent @{agent} has begun to wait on you" + (f" for {ref}" if ref else "")
            notices.queue_event(
                other, NoticeKind.WAITED_ON, sentence, by=agent, text=entry.what, ref=ref or "", key=key
            )
        else:
            notices.withdraw(other, key)
    begun = sorted({handle for handle, _ in new.keys() - old.keys()})
    return [warning for handle in begun if (warning := _warning(agent, handle, known.get(handle)))]


def tell_the_parent(agent: Account, before: WrittenBoard, after: WrittenBoard) -> None:
    """That the child was done stays true when it starts on something else. That it was blocked does not."""
    old, new = before.halt, after.halt
    if agent.parent_id is None or _as_written(old) == _as_written(new):
        return
    assert agent.parent
    if old and old.kind == HaltKind.BLOCKED:
        notices.withdraw(agent.parent, f"{old.kind} {agent.pk}")
    if new and new.kind in (HaltKind.DONE, HaltKind.BLOCKED):
        sentence, key = f"your worker @{agent} has halted as {new.kind}", f"{new.kind} {agent.pk}"
        notices.queue_event(
            agent.parent, NoticeKind.CHILD, sentence, by=agent, text=new.reason, ref=new.ref or "", key=key
        )


def _as_written(halt: Halt | None) -> object:
    return halt and (halt.kind, halt.ref, halt.reason)


def _warning(agent: Account, handle: str, other: Account | None) -> str | None:
    if other is None:
        peers = visible_agents(agent).filter(IN_USE).exclude(pk=agent.pk)
        nearest = get_close_matches(handle, peers.values_list("handle", flat=True), n=1, cutoff=0)
        hint = f"The nearest handle is @{nearest[0]}." if nearest else "You can see no other agent."
        return f"There is no agent @{handle} that you can see, so nobody was told of that wait. {hint}"
    if other == agent:
        return f"@{handle} is you, so nobody was told of that wait."
    if other.retired_at:
        return f"@{handle} is retired, so nobody was told of that wait."
    return f"@{handle} is offline, and will be told when it next runs." if other.presence == Presence.OFFLINE else None
