from collections.abc import Callable, Iterable
from operator import attrgetter

from boards import hand_over_text, selectors, services, summaries, tool_text
from boards.hand_over import hand_over
from boards.history import selectors as history
from boards.history import tool_text as history_text
from boards.history.schemas import HistoryQuery, ToolHistory
from boards.inputs import BoardEdit, Patch, RosterQuery, Scope, ToolHandOver, ToolRoster, ToolSearch
from boards.overlaps import selectors as overlaps
from boards.roster import as_tree, roster
from boards.schemas import Board, RosterEntry
from boards.search import search
from compass.accounts import idempotency
from compass.accounts.models import Account
from compass.accounts.tool_registry import Call, Result, tool
from compass.core.fence import BUDGET, Fence
from compass.core.schemas import skip_of
from compass.core.threads import Deferred, run_in_tenant


@tool(read_only=False)
def compass_update_board(call: Call, edit: BoardEdit) -> str:
    """Update your status board. Send only what changed: an absent field keeps its value, "" or [] clears it.
    An empty call says "still true"."""
    change = services.patch_board(call.agent, Patch.parse(edit.model_dump(exclude_none=True)))
    untracked = selectors.untracked_pull_requests(call.agent, change.stored)
    return "\n".join([tool_text.describe_change(change.before, change.after, untracked), *change.warnings])


@tool(read_only=True)
def compass_boards(call: Call, filters: ToolSearch) -> str:
    """Read or search your or your peers' boards, with live PR and issue state. Filters all apply."""
    page = search(
        call.agent, filters.model_copy(update={"dormant": bool(filters.dormant)}), filters.agents, "agents"
    ).parsed()
    left_out = "" if filters.dormant or filters.agents else _dormant_note(call.agent)
    if not page.results:
        return f"No board matches.{left_out}"
    fence, fitting = _written(call.agent, page.results)
    if fitting < len(page.results):  # Asking again gives the cursor of the shorter page.
        return compass_boards(call, filters.model_copy(update={"limit": fitting}))
    if page.next:
        fence.end_with(
            "more", "There are more boards. Call again with this cursor and the same filters.", cursor=page.next
        )
    return fence.part(filters.skip, agents=[page.results[0].agent]) + left_out


@tool(read_only=True)
def compass_roster(call: Call, query: ToolRoster) -> str:
    """One line for each agent: presence, focus and waits. Default scope: neighborhood."""
    return _roster_text(call.agent, query, lambda entries: ((0, entry) for entry in entries))


@tool(read_only=True)
def compass_tree(call: Call, query: ToolRoster) -> str:
    """The roster, indented by parent. Default scope: owner."""
    query = query.model_copy(update={"scope": query.scope or Scope.OWNER})
    return _roster_text(call.agent, query, lambda entries: as_tree(entries, attrgetter("handle"), attrgetter("parent")))


@tool(read_only=True)
def compass_history(call: Call, asked: ToolHistory) -> str:
    """What happened to agents' tasks, PRs, asks and halts, newest first. For a lead catching up."""
    filters = {"agent": asked.agents, "since": asked.since or ("" if asked.ref else "24h")}
    query = HistoryQuery.parse({**filters, "ref": asked.ref, "cursor": asked.cursor})
    return history_text.describe(history.history(call.agent, query, "agents"))


@tool(read_only=False)
def compass_hand_over(call: Call, order: ToolHandOver) -> Result:
    """Give your or your worker's tasks, with their PRs and asks, to another agent of your owner."""

    def run() -> str:
        done = hand_over(call.agent, order.agent, order)
        if not done.tasks:
            return hand_over_text.summary(done)
        fence = Fence()
        for task in done.tasks:
            fence.mark("task", task.title, key=task.key, was=task.old_key if task.old_key != task.key else None)
        return f"{hand_over_text.summary(done)}\n{fence}"

    def once() -> str:
        arguments = idempotency.fingerprint(order.model_dump(mode="json"))
        return idempotency.once_for_tool_call(call.agent, call.id, arguments, None, run)[0]

    # In a transaction of its own, because this one may hold the caller's lock.
    return Deferred(lambda: run_in_tenant(call.agent.tenant_id, once, writes=True))


def _written(viewer: Account, boards: list[Board]) -> tuple[Fence, int]:
    """Writes the boards until the budget is spent. Also returns how many fit, counting the first in any case."""
    fence, in_sight = Fence(), overlaps.in_sight_of(viewer)
    shown = [in_sight[board.agent] for board in boards if board.agent in in_sight]
    overlapping = overlaps.of_agents(viewer, in_sight.values(), shown, tool_text.OVERLAPS_SHOWN)
    for count, board in enumerate(boards):
        tool_text.write_board(fence, board, overlapping.get(in_sight.get(board.agent, 0)))
        if fence.length > BUDGET:
            return fence, max(count, 1)
    return fence, len(boards)


def _roster_text(
    viewer: Account, query: RosterQuery, indent: Callable[[list[RosterEntry]], Iterable[tuple[int, RosterEntry]]]
) -> str:
    page = roster(viewer, query.model_copy(update={"dormant": bool(query.dormant)})).parsed()
    fence = Fence()
    tool_text.write_roster(fence, indent(page.results))
    tool_text.write_continuation(fence, page.next)
    return fence.part(skip_of(query)) + ("" if query.dormant else _dormant_note(viewer))


def _dormant_note(viewer: Account) -> str:
    count = summaries.dormant_count(viewer)
    return f"\nLeft out: {count} dormant in your fleet. Pass dormant: true for those." if count else ""
