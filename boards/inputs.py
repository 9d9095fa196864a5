"""Inputs of the routes and tools. Tools take the `…Edit` classes, and models read those fields' docstrings."""

from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, AwareDatetime, Field, model_validator

from boards.schemas import HaltKind, StepState, SubagentStatus, TaskState, WaitingOn
from compass.accounts.schemas import Handle, HandleOrEmpty
from compass.core.schemas import UNIX_LINES, Choice, InParts, Input, problem

MAX_TASKS = 30
MAX_KEY_LENGTH = 64
MAX_SUBAGENTS = 20
MAX_STEPS = 30
MAX_ENTRIES = 100
"""The longest list in a patch. It is above the board's own caps, so that their more helpful errors come first."""

Key = Annotated[str, Field(max_length=MAX_KEY_LENGTH)]


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("should be a time between the years 1970 and 9998")
    return moment.astimezone(UTC)


Moment = Annotated[AwareDatetime, AfterValidator(_in_utc)]


class WaitingEdit(Input):
    on: WaitingOn
    agent: HandleOrEmpty = ""
    """Its handle, when on is agent."""
    what: str = Field("", max_length=200)
    """Up to 200 characters."""
    ref: str = ""
    blocks: list[str] = Field([], max_length=10)
    """Up to 10 refs that this holds up."""


class SubagentPatch(Input):
    id: str = Field(min_length=1, max_length=128)
    agent: str | None = Field(None, max_length=64)
    description: str | None = Field(None, max_length=200)
    status: SubagentStatus | None = None
    started_at: Moment | None = None
    ended_at: Moment | None = None


class StepPatch(Input):
    title: str = Field(min_length=1, max_length=120)
    state: StepState = StepState.PENDING


class TaskEdit(Input):
    key: Key = Field(min_length=1)
    """Your stable name for it, up to 64 characters."""
    title: str | None = Field(None, min_length=1, max_length=120)
    """Needed for a new key. Up to 120 characters."""
    primary_ref: str | None = None
    """Its issue: ENG-12 or owner/repo#12."""
    refs: list[str] | None = Field(None, max_length=10)
    """Up to 10 PRs and other issues."""
    state: TaskState | None = None
    note: Annotated[str, Field(max_length=500), UNIX_LINES] | None = None
    """Context only, never PR or issue state. Up to 500 characters."""
    waiting: list[WaitingEdit] | None = Field(None, max_length=5)
    """Up to 5."""


class TaskPatch(TaskEdit):
    subagents: list[SubagentPatch] = Field([], max_length=MAX_ENTRIES)
    """Merged by id."""
    steps: list[StepPatch] | None = Field(None, max_length=MAX_STEPS)
    """Replaces the whole list."""


class HaltEdit(Input):
    kind: HaltKind
    ref: str = ""
    reason: str = Field("", max_length=200)
    """Up to 200 characters."""


class _BoardFields(Input):
    remove: list[Key] = Field([], max_length=MAX_ENTRIES)
    """Keys of tasks to drop."""
    focus: Key | None = None
    """Key of the task you are on."""
    halt: HaltEdit | None = None
    """Why you are stopping."""
    clear_halt: bool = False
    """Set it when you resume."""

    @model_validator(mode="wrap")
    @classmethod
    def _null_clears_the_halt(cls, data: Any, validate: Any) -> Any:
        return validate(
            {**data, "clear_halt": True} if isinstance(data, dict) and data.get("halt", 0) is None else data
        )


class BoardEdit(_BoardFields):
    tasks: list[TaskEdit] = Field([], max_length=MAX_ENTRIES)
    """Added or changed by key. A board holds 30."""


class Patch(_BoardFields):
    """An absent or null field keeps its value. "" clears a string, and [] a list."""

    tasks: list[TaskPatch] = Field([], max_length=MAX_ENTRIES)
    turn: int | None = Field(None, ge=0, le=2**31 - 1)
    automatic: bool = False
    """From the runtime: it carries only subagents and steps, and does not count as the agent writing."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.halt and self.clear_halt:
            raise problem("clear_halt", "cannot come with a halt. Send one of the two")
        keys = [task.key for task in self.tasks]
        for index, key in enumerate(keys):
            if key in keys[:index]:
                raise problem(f"tasks[{index}].key", f"repeats {key!r}. Put a task's changes in one entry")
        if self.automatic and (field := self._field_only_for_agents()):
            raise problem(field, "cannot be in an automatic patch, which carries only subagents and steps")
        return self

    def _field_only_for_agents(self) -> str | None:
        fields = [name for name in ("remove", "halt", "clear_halt") if getattr(self, name)]
        fields += [] if self.focus is None else ["focus"]
        for index, task in enumerate(self.tasks):
            fields += [
                f"tasks[{index}].{name}" for name in sorted(task.model_fields_set - {"key", "subagents", "steps"})
            ]
        return next(iter(fields), None)


class HandOver(Input):
    to: Handle
    tasks: list[Key] | None = Field(None, min_length=1, max_length=MAX_ENTRIES)
    """Keys. Default: all unfinished work."""
    retire: bool = False
    """Then retire the old agent."""


class ToolHandOver(HandOver):
    agent: Handle = "me"
    """Default: you."""


class Filters(Input):
    query: str = Field("", max_length=200)
    """Words in a task's title or note; "a phrase", or, -not. Up to 200 characters."""
    ref: str = ""
    waiting_on: WaitingOn | None = None
    state: TaskState | None = None
    halt: HaltKind | None = None
    dormant: bool | None = None
    limit: Annotated[int, Field(ge=1), AfterValidator(lambda limit: min(limit, 100))] = 20
    """Default 20, at most 100."""
    cursor: str = ""


class Search(Filters):
    agent: list[str] = Field([], max_length=500)


class ToolSearch(InParts, Filters):
    agents: list[str] = Field([], max_length=500)
    """Handles; "me" is you."""


class Scope(Choice):
    NEIGHBORHOOD = "neighborhood"
    SUBTREE = "subtree"
    OWNER = "owner"
    ALL = "all"


class RosterQuery(Input):
    scope: Scope | None = None
    """neighborhood: parent, siblings, children."""
    agent: str = ""
    """Default: you."""
    limit: int = Field(500, ge=1, le=5000)
    """At most 5,000."""
    cursor: str = ""
    dormant: bool | None = None


class ToolRoster(InParts, RosterQuery):
    pass
