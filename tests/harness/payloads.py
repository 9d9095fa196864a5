"""Makes a harness's hook events from the tables in its module."""

from compass.agent.harnesses.base import SubagentKind

CHILD = {"child_id": "a1", "child_type": "helper", "child_description": "Count the files"}


def payload(harness, kind):
    """An event of this kind, or one that the harness does not know if it has none."""
    key = next((key for key, each in harness.events.items() if each is kind), "Unknown")
    name, _, detail = key.partition(":")
    return {"hook_event_name": name, "source": detail}


def subagent_payload(harness, kind):
    """An event in which a subagent starts or succeeds."""
    name, _, detail = next(key for key, each in harness.subagent_events.items() if each is kind).partition(":")
    event = {"hook_event_name": name, "tool_name": detail}
    paths = harness.subagent_fields(detail)
    if not paths or kind is SubagentKind.COMPLETED:
        return event | {"agent_id": CHILD["child_id"], "agent_type": CHILD["child_type"]}
    values = CHILD | {"child_status": detail if kind is SubagentKind.STARTED else "completed"}
    for field, path in paths.items():
        *parents, last = path.split(".")
        holder = event
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[last] = values[field]
    return event
