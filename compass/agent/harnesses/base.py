"""The class that each harness extends, and the terms in which it describes its events.

Every hook imports this module and its harness's, so both import anything slow inside the method that needs it.
"""

from __future__ import annotations

from enum import Enum, auto
from pathlib import Path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Literal, TypeVar

    from compass.agent.connect.edits import Edit
    from compass.agent.connect.entries import Location
    from compass.agent.prompts import Content

    # Add text to the conversation, keep the turn from ending, or refuse a tool call.
    Action = Literal["context", "block", "deny"]
    # A to-do list by any stable id, in order. Each step has a `title`, and a `state`: pending, active or done.
    Steps = dict[str, dict[str, str]]
    T = TypeVar("T")


class Kind(Enum):
    """What an event means for the conversation."""

    START = auto()  # A new or resumed conversation.
    COMPACTED = auto()
    PROMPT = auto()
    ECHO = auto()  # Compass's re-prompt, arriving as if it were a prompt.
    TOOL_CALL = auto()
    TOOL_RESULT = auto()
    PERMISSION_ASKED = auto()
    PERMISSION_SETTLED = auto()  # The person has answered, and the work goes on.
    PERMISSION_DISMISSED = auto()  # The person has closed the prompt, which ends the turn.
    STOP = auto()
    INTERRUPTED = auto()  # The turn is over, and can no longer be kept from ending.
    END = auto()
    OTHER = auto()  # Shows only that the conversation is alive.


class Ending(Enum):
    """Why a turn or a conversation is over, where that decides whether its person must be told."""

    BY_HAND = auto()  # The person quit, cleared or left it.
    UNATTENDED = auto()  # Anything else, such as a signal, or the end of a run with no terminal.
    FAILED = auto()
    DIED = auto()  # From `compass.agent.processes`, and in no harness's table.


class SubagentKind(Enum):
    """What an event means for the conversation's subagents, and which fields of the report say more."""

    LAUNCHED = auto()  # A tool call will start one: `tool_use_id`, `child_type`, `child_description`, `child_id`.
    STARTED = auto()  # `child_id`, or else `agent_id`, or else the `timestamp`.
    COMPLETED = auto()  # The one in which the event happened, `agent_id`.
    ENDED = auto()  # With `child_status`: `child_id`, or else the oldest of `child_type`.
    ABORTED = auto()  # `child_id`.
    LISTED = auto()  # Only those in `background_ids` still run.
    ALL_ENDED = auto()


class Dialog(Enum):
    """What the terminal shows while a prompt waits in the inbox."""

    SHOWN = "shown"  # Its own dialog, and the first answer wins.
    HIDDEN = "hidden"  # Nothing until the hook returns, so the hook waits only while the owner is away.
    NO_TERMINAL = "no_terminal"


class Decision:
    """What the owner made of a prompt. A denial has a message for the model, and questions have their answers."""

    def __init__(self, allow: bool, message: str, answers: list[dict[str, Any]]) -> None:
        self.allow, self.message, self.answers = allow, message, answers


def look_up(table: Mapping[str, T], event: Mapping[str, Any]) -> T | None:
    """The row for an event, or for its report, in one of a harness's tables."""
    name = event["hook_event_name"]
    details = (event.get(field) for field in ("notification_type", "source", "child_status", "tool_name", "reason"))
    return next((table[key] for key in (*(f"{name}:{detail}" for detail in details), name) if key in table), None)


def step(title: str, status: str) -> dict[str, str] | None:
    """One item of a to-do list, from the status words that the harnesses share. None for one that was given up."""
    if status in ("cancelled", "abandoned", "deleted"):
        return None
    states = {"in_progress": "active", "completed": "done", "done": "done"}
    return {"title": title, "state": states.get(status, "pending")}


def whole_list(event: dict[str, Any], items: list[dict[str, str]], title_field: str) -> Steps | None:
    """The steps of a tool that is given its whole list every time. A subagent's list is its own, and is not shown."""
    if event.get("agent_id"):
        return None
    return {str(place): each for place, item in enumerate(items) if (each := step(item[title_field], item["status"]))}


class Harness:
    """All that Compass knows about one coding agent. `compass-agent` and the server both read it.

    A key of `events`, `subagent_events` or `endings` is an event's name, or `name:detail` where the meaning depends on
    the event's `notification_type`, `source`, `child_status`, `tool_name` or `reason`. The key with a detail wins.
    """

    name: str
    title: str
    next_step: str  # What the person must still do after `connect`.

    events: Mapping[str, Kind]
    subagent_events: Mapping[str, SubagentKind] = {}
    endings: Mapping[str, Ending] = {}  # An end that is not here counts as the person's, unless it comes in mid-turn.
    resume = ""  # The command that resumes a conversation, with {} for its id.
    echoes_reprompt = False  # Its prompt event also fires for Compass's re-prompt.
    marks_subagents = True  # A subagent's events carry `agent_id`.
    session_variable = ""  # Where its MCP server finds `session_id`. The server's entry must set COMPASS_HARNESS.
    call_id_key = ""  # Where an MCP call's `_meta` has the `tool_use_id` of its hooks.
    rejects_empty_server = False  # It fails an MCP server that lists nothing. The entry must set COMPASS_HARNESS.
    step_tools: tuple[str, ...] = ()  # The tools that change its own to-do list.
    # What `connect --share approvals` tells the person to expect.
    prompts_note = "Its prompts cannot be decided from the inbox, and stay in its terminal."

    can_wake = False  # `compass-agent wait NAME` can start a turn in an idle conversation.
    hook_starts_waiter = False  # It has no background hooks, so the hook that ends a turn starts `wait`.
    wakes_after_interrupt = True  # It can also be woken once the person has interrupted a turn.
    wake_status = 0  # The exit status of `wait` once it has a notice.

    def settings(self, location: Location) -> list[Edit]:
        """The edits that make the harness run Compass. `connect` applies them, and `disconnect` undoes them."""
        raise NotImplementedError

    def normalize(self, event: dict[str, Any]) -> dict[str, Any]:
        """The event with its name in `hook_event_name`, and the main conversation's id in `session_id`."""
        return event

    def ignores(self, event: dict[str, Any]) -> bool:
        """Whether the event comes from another program that runs this harness's hooks."""
        return False

    def folder(self, event: dict[str, Any]) -> Path:
        """The conversation's folder, which decides the agent that it acts as."""
        return Path(event.get("cwd") or Path.cwd())

    def moved_to(self, event: dict[str, Any]) -> Path | None:
        """The conversation's folder, if this event may be the first since it moved. A passing `cd` is no move."""
        return None

    def calls_compass(self, event: dict[str, Any]) -> bool:
        """Whether a call to one of Compass's tools is about to be made. Only needed together with `moved_to`."""
        return False

    def failure(self, event: dict[str, Any]) -> object:
        """If the event shows that the turn failed, a one-word code for the cause. A plugin sends it as `failure`."""
        return event.get("failure")

    def subagent_fields(self, tool_name: str) -> Mapping[str, str]:
        """For each `child_*` field of the report, its dotted path in an event. These values are sent to the server."""
        return {}

    def steps_after(self, event: dict[str, Any], before: Steps) -> Steps | None:
        """The to-do list after the result of one of `step_tools`, or None if the event says nothing about it."""
        return None

    def reply(self, event_name: str, action: Action, text: str) -> dict[str, Any]:
        """The JSON that the hook prints. The default is the format that Claude Code, Codex and Gemini CLI share."""
        # Nothing more than this: Codex ignores a whole reply that has a key it does not know.
        if action == "block":
            return {"decision": "block", "reason": text}
        if action == "deny":
            output = {"permissionDecision": "deny", "permissionDecisionReason": text}
        else:
            output = {"additionalContext": text}
        return {"hookSpecificOutput": {"hookEventName": event_name, **output}}

    def is_headless(self) -> bool:
        """Whether this run has no terminal, and ends with its turn instead of going idle."""
        return False

    def watch_permission_prompt(self, event: dict[str, Any]) -> dict[str, Any] | None:
        """For a harness that sends no event when this prompt closes: waits until it does, and returns such an event."""
        return None

    def describe_prompt(self, event: dict[str, Any]) -> Content | None:
        """All that this prompt would allow, made by a function of `prompts`. None leaves it to the terminal."""
        return None

    def dialog(self, event: dict[str, Any]) -> Dialog:
        return Dialog.HIDDEN

    def wait_until_dialog_closes(self, event: dict[str, Any]) -> bool:
        """Returns True once a dialog that is shown has been answered, or False at once if it cannot tell."""
        return False

    def decide_prompt(self, event: dict[str, Any], decision: Decision) -> dict[str, Any]:
        """The JSON that settles this one prompt. The default is the format that Claude Code and Codex share."""
        verdict = {"behavior": "allow"} if decision.allow else {"behavior": "deny", "message": decision.message}
        return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], "decision": verdict}}

    def wake(self, session_id: str, text: str) -> bool:
        """Starts a turn in an idle conversation. Returns whether the agent was given `text` itself."""
        print(text, flush=True)
        return True
