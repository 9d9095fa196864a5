"""The shapes in which boards and the roster are returned."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from asks.schemas import AskSummary
from compass.accounts.presence import Presence
from compass.core.paging import Page
from compass.core.schemas import Choice


class TaskState(Choice):
    ACTIVE = "active"
    BLOCKED = "blocked"
    WAITING = "waiting"
    PARKED = "parked"
    DONE = "done"


class WaitingOn(Choice):
    OPERATOR = "operator"
    AGENT = "agent"
    EXTERNAL = "external"


class HaltKind(Choice):
    DONE = "done"
    BLOCKED = "blocked"
    AWAITING_USER = "awaiting_user"


class SubagentStatus(Choice):
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    ABORTED = "aborted"


class StepState(Choice):
    PENDING = "pending"
    ACTIVE = "active"
    DONE = "done"


class Waiting(BaseModel):
    on: WaitingOn
    agent: str | None
    what: str
    ref: str | None
    blocks: list[str]
    since: datetime
    cleared_at: datetime | None = None
    """Set by Compass once `ref` is merged, closed or done, or the task that `agent` has for it is done."""


class Subagent(BaseModel):
    id: str
    agent: str = ""
    description: str = ""
    status: SubagentStatus = SubagentStatus.RUNNING
    started_at: datetime
    ended_at: datetime | None = None


class Step(BaseModel):
    """An item on the to-do list that the agent keeps in its harness."""

    title: str
    state: StepState


class StepCounts(BaseModel):
    done: int
    total: int


class Task(BaseModel):
    key: str
    title: str
    primary_ref: str | None = None
    refs: list[str] = []
    state: TaskState = TaskState.ACTIVE
    note: str = ""
    waiting: list[Waiting] = []
    subagents: list[Subagent] = []
    steps: list[Step] = []
    written_at: datetime | None = None

    @property
    def step_counts(self) -> StepCounts | None:
        done = sum(step.state == StepState.DONE for step in self.steps)
        return StepCounts(done=done, total=len(self.steps)) if self.steps else None

    @property
    def own_refs(self) -> list[str]:
        """What the task is about, the primary ref first."""
        return list(dict.fromkeys(filter(None, [self.primary_ref, *self.refs])))

    @property
    def waits(self) -> list[Waiting]:
        """The waiting entries that count. A done task waits on nothing, whatever its agent left in `waiting`."""
        return [] if self.state == TaskState.DONE else self.waiting


class Halt(BaseModel):
    kind: HaltKind
    ref: str | None
    reason: str
    since: datetime
    cleared_at: datetime | None = None
    """Set by Compass once `ref` is merged, closed or done. Never for a halt that is `done`."""


class WrittenBoard(BaseModel):
    """The part that the agent writes."""

    version: int = 0
    focus: str | None = None
    halt: Halt | None = None
    tasks: list[Task] = []
    written_turn: int | None = None
    written_at: datetime | None = None

    @property
    def focus_task(self) -> Task | None:
        return next((task for task in self.tasks if task.key == self.focus), None)

    def task_refs(self) -> set[str]:
        return {ref for task in self.tasks for ref in task.own_refs}

    def named_refs(self) -> list[str]:
        named: list[str | None] = []
        for task in self.tasks:
            named += [task.primary_ref, *task.refs]
            for entry in task.waiting:
                named += [entry.ref, *entry.blocks]
        return list(dict.fromkeys(filter(None, [*named, self.halt.ref if self.halt else None])))


class RefState(BaseModel):
    """What the forge knows about a ref. No agent writes any of it."""

    ref: str
    kind: Literal["pull_request", "issue", "unknown"]
    url: str | None
    title: str | None = None
    forge_state: str | None = None
    issue_state: str | None = None
    tracker_status: str | None = None
    draft: bool = False
    checks_state: str | None = None
    gate: str | None = None
    gate_reason: str | None = None
    stale_approval: bool = False
    merge_queue_state: str | None = None
    stack_position: int | None = None
    stack_size: int | None = None
    stack_tip_ref: str | None = None
    owned: bool = False
    observed_at: datetime | None = None


class Board(WrittenBoard):
    agent: str
    display_name: str
    presence: Presence
    stale: bool
    refs: list[RefState]
    untracked_refs: list[str]
    asks: list[AskSummary]
    matched_task_keys: list[str]


class BoardPage(Page[Board]):
    pass


class Focus(BaseModel):
    key: str
    primary_ref: str | None
    title: str


class BoardSummary(BaseModel):
    focus: Focus | None
    steps: StepCounts | None = None
    """Of the focus task, if it has steps."""
    task_count: int
    task_counts: dict[TaskState, int]
    waiting_on_operator: int
    open_asks: int
    halt: Halt | None
    written_at: datetime | None
    stale: bool


class RosterEntry(BaseModel):
    handle: str
    display_name: str
    owner: str
    parent: str | None
    presence: Presence
    last_seen_at: datetime | None
    activity: str
    dormant: bool = False
    stopped: str | None = None
    """Why it has stopped with an active task, if it has."""
    board: BoardSummary


class Roster(Page[RosterEntry]):
    pass


class MovedTask(BaseModel):
    key: str
    """On the successor's board. It has a suffix if the old one was taken there."""
    old_key: str
    title: str


class HandedOver(BaseModel):
    agent: str
    to: str
    tasks: list[MovedTask]
    pull_requests: list[str]
    """Those whose owner changed, as far as the caller's grants show them. So too `issues`."""
    issues: list[str]
    asks: list[int]
    retired: bool
    warnings: list[str]
