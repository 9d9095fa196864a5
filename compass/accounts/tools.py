from compass.accounts import status
from compass.accounts.schemas import Activity
from compass.accounts.tool_registry import Call, tool


@tool(read_only=False)
def compass_set_status(call: Call, arguments: Activity) -> str:
    """Set the one-line "doing now" note shown beside your name."""
    status.set_activity(call.agent, arguments.activity)
    return "Status set." if arguments.activity else "Status cleared."
