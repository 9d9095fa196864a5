from boards import selectors, services, tool_text
from boards.inputs import BoardEdit, Patch, RosterQuery, Scope, ToolSearch
from boards.roster import as_tree, roster
from boards.search import search
from compass.accounts.tool_registry import Call, tool
from compass.core.fence import Fence


@tool(read_only=False)
def compass_update_board(call: Call, edit: BoardEdit) -> str:
    """Update your status board. Send only what changed: an absent field keeps its value, "" or [] clears it.
    An empty call says "still true"."""
    change = services.patch_board(call.agent, Patch.parse(edit.model_dump(exclude_none=True)))
    return tool_text.describe_change(
        change.before, change.after, selectors.untracked_pull_requests(call.agent, change.stored)
    )


@tool(read_only=True)
def compass_boards(call: Call, filters: ToolSearch) -> str:
    """Read or search your or your peers' boards, with live PR and issue state. Filters all apply."""
    page = search(call.agent, filters, filters.agents, "agents").parsed()
    if not page.results:
        return "No board matches."
    fence = Fence()
    for board in page.results:
        tool_text.write_board(fence, board)
    tool_text.write_continuation(fence, page.next)
    return str(fence)


@tool(read_only=True)
def compass_roster(call: Call, query: RosterQuery) -> str:
    """One line for each agent: presence, focus and waits. Default scope: neighborhood."""
    page = roster(call.agent, query).parsed()
    fence = Fence()
    tool_text.write_roster(fence, ((0, entry) for entry in page.results))
    tool_text.write_continuation(fence, page.next)
    return str(fence)


@tool(read_only=True)
def compass_tree(call: Call, query: RosterQuery) -> str:
    """The roster, indented by parent. Default scope: owner."""
    page = roster(call.agent, query.model_copy(update={"scope": query.scope or Scope.OWNER})).parsed()
    fence = Fence()
    tool_text.write_roster(fence, as_tree(page.results, lambda entry: entry.handle, lambda entry: entry.parent))
    tool_text.write_continuation(fence, page.next)
    return str(fence)
