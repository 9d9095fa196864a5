"""Translates a hook's report into an `Event`, and a `Reply` back, by the tables in the harness's own module."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from compass.agent import harnesses
from compass.agent.harnesses.base import Ending, Harness, Kind, SubagentKind, look_up
from compass.harness.events import Ended, Event, Launch, Reply, Started, StillRunning, SubagentChange, SubagentStatus
from compass.harness.schemas import HookReport

BOARD_TOOL = "compass_update_board"


@dataclass(frozen=True)
class Adapter:
    kinds: Mapping[str, Kind]
    news: Callable[[HookReport], SubagentChange | None]
    render: Callable[[HookReport, Reply], dict[str, Any]]
    echoes: bool = False
    marks_subagents: bool = True
    endings: Mapping[str, Ending] = field(default_factory=dict)

    @classmethod
    def of(cls, harness: Harness) -> Self:
        return cls(
            kinds=harness.events,
            news=lambda report: _subagent_change(look_up(harness.subagent_events, vars(report)), report),
            render=lambda report, reply: harness.reply(report.hook_event_name, reply.action, reply.text),
            echoes=harness.echoes_reprompt,
            marks_subagents=harness.marks_subagents,
            endings=harness.endings,
        )

    def read(self, report: HookReport, *, subagent_running: bool = False) -> Event:
        if report.moved == "out":
            return Event(Kind.END, ending=Ending.BY_HAND)
        if report.died:
            return Event(Kind.END, ending=Ending.DIED)
        kind = look_up(self.kinds, vars(report)) or Kind.OTHER
        news = self.news(report)
        # What is said in reply to a tool call that may be a subagent's might never reach the main agent.
        unattributed = subagent_running and not self.marks_subagents and kind is Kind.TOOL_RESULT and news is None
        return Event(
            kind=Kind.ECHO if kind is Kind.PROMPT and report.echo and self.echoes else kind,
            turn_key=report.prompt_id or report.turn_id,
            in_subagent=bool(report.agent_id) or unattributed,
            writes_board=report.tool_name.endswith(BOARD_TOOL),
            moved_in=report.moved == "in",
            news=news,
            ending=Ending.FAILED if report.failure else look_up(self.endings, vars(report)),
            failure=report.failure,
        )


def _subagent_change(kind: SubagentKind | None, report: HookReport) -> SubagentChange | None:
    match kind:
        case SubagentKind.LAUNCHED:
            return Launch(report.tool_use_id, report.child_type, report.child_description, report.child_id)
        case SubagentKind.STARTED if report.child_id:
            return Started(report.child_id, report.child_type, report.child_description)
        case SubagentKind.STARTED if report.agent_id:
            return Started(report.agent_id, report.agent_type, report.child_description)
        case SubagentKind.STARTED if report.child_type:
            # An id that is made from the event is the same when the event is repeated.
            return Started(f"{report.timestamp} {report.child_type}", report.child_type, report.child_description)
        case SubagentKind.COMPLETED:
            return Ended("completed", report.agent_id)
        case SubagentKind.ENDED:
            return Ended(_outcome(report.child_status), report.child_id, report.child_type)
        case SubagentKind.ABORTED:
            return Ended("aborted", report.child_id)
        case SubagentKind.LISTED if report.background_ids is not None:
            return StillRunning(frozenset(report.background_ids))
        case SubagentKind.ALL_ENDED:
            return StillRunning()
    return None


def _outcome(status: str) -> SubagentStatus:
    if status == "completed":
        return "completed"
    return "aborted" if status in ("aborted", "cancelled") else "failed"


ADAPTERS = {name: Adapter.of(harnesses.get(name)) for name in harnesses.NAMES}
