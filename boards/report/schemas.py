"""The query and the parts of a report."""

from datetime import date, datetime
from uuid import UUID

from pydantic import BaseModel, Field

from boards.usage.schemas import Spent
from compass.core.periods import PeriodQuery
from compass.core.schemas import Choice


class ReportScope(Choice):
    ALL = "all"
    MINE = "mine"


class ReportQuery(PeriodQuery):
    since: str = Field("", max_length=64)
    """A time, a date, `today`, `yesterday`, or a span back from now such as `7d`. By default a week before `until`."""
    agent: list[str] = Field([], max_length=500)
    scope: ReportScope = ReportScope.ALL
    """`mine` leaves out the agents of other owners."""


class Waited(BaseModel):
    """Seconds. For each of these, an agent's waits that overlap count once, and different agents' add up."""

    people: int = 0
    ci: int = 0
    agents: int = 0
    external: int = 0


class Results(BaseModel):
    finished: int = 0
    """Tasks. One that was finished twice in the period counts the second time."""
    merged: int = 0
    """Pull requests."""
    median_seconds_to_merge: int | None = None
    """From the start of a pull request's task. Null if no merge had a task with a known start."""
    spent: Spent | None = None
    """Null if no usage was reported."""


class Figures(Results):
    waited_seconds: Waited = Waited()


class ReportTotals(Figures):
    agents: int
    """How many finished, merged, waited or spent anything."""
    p90_seconds_to_merge: int | None
    """Nine merges in ten took no longer."""


class DayFigures(Figures):
    date: date


class AgentFigures(Figures):
    agent: str


class ModelFigures(BaseModel):
    model: str
    spent: Spent


class MergedPullRequest(BaseModel):
    ref: str
    title: str
    url: str | None


class IssueFigures(Results):
    """The work for one issue. A pull request or a task that is for no issue stands for itself."""

    ref: str | None
    url: str | None
    task_id: UUID | None
    """That of its latest task."""
    title: str
    agents: list[str]
    pull_requests: list[MergedPullRequest]
    last_at: datetime


class Report(BaseModel):
    since: datetime
    until: datetime
    """The period as far as there can be records of it: not beyond now, nor further back than history is kept."""
    tz: str
    totals: ReportTotals
    days: list[DayFigures]
    agents: list[AgentFigures]
    """Those with the most merged and finished first."""
    issues: list[IssueFigures]
    """Those with a merge first, and within each kind the latest first."""
    models: list[ModelFigures]
    """The dearest first."""
    left_out: list[str]
    """A sentence for each limit that cut something. Totals and days always count everything in the period."""

    @property
    def has_work(self) -> bool:
        return bool(self.totals.finished or self.totals.merged or self.totals.spent)
