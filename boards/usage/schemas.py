import re
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, BeforeValidator, Field

from compass.agent.usage.collector import MOST_IN_A_REPORT
from compass.agent.usage.records import MODEL_PATTERN, MOST_TOKENS
from compass.core.paging import Page
from compass.core.periods import PeriodQuery, TimeZone
from compass.core.schemas import Choice, Input

_AMOUNT = re.compile(
    r"\$?\s*(?P<whole>[0-9]*|[1-9][0-9]{0,2}(,[0-9]{3})+)((\.|,(?![0-9]{3}))(?P<part>[0-9]*))?\s*(\$|USD)?",
    re.IGNORECASE,
)

Count = Annotated[int, Field(ge=0, lt=MOST_TOKENS)]


class TokenCounts(Input):
    """No token is in two fields."""

    input: Count = 0
    output: Count = 0
    """Reasoning included."""
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count = 0
    web_searches: Count = 0


class Total(Input):
    """All that a conversation has used so far at one price, in the quarter of an hour that `at` is in."""

    conversation: str = Field(min_length=1, max_length=200)
    at: AwareDatetime
    """The time of the last request."""
    model: str = Field(pattern=f"^{MODEL_PATTERN}$")
    context_over: Count = 0
    """The prompt of each request had more tokens than this. Some models charge more for long prompts."""
    tier: Annotated[Literal["", "fast", "priority", "flex"], BeforeValidator(lambda given: str(given).strip())] = ""
    earlier: bool = False
    """It was used before this turn, and so not for the task that has the focus."""
    tokens: TokenCounts


class Totals(Input):
    totals: list[Total] = Field(max_length=MOST_IN_A_REPORT)


class Counted(BaseModel):
    new_tokens: int
    """How many had not been reported before."""


class GroupBy(Choice):
    AGENT = "agent"
    TASK = "task"
    REF = "ref"
    DAY = "day"
    MODEL = "model"


class UsageQuery(PeriodQuery):
    group_by: GroupBy = GroupBy.AGENT
    agent: str = Field("", max_length=100)
    """Only this agent's usage."""
    limit: int = Field(500, ge=1, le=5000)
    cursor: str = ""


class Spent(BaseModel):
    input_tokens: int = 0
    """Without those read from the cache or written to it."""
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float | None = None
    """An estimate at list prices, or at a tenant admin's. Null if none of the tokens has a price."""
    unpriced_tokens: int = 0
    """How many of the tokens have no price, and so are not in `cost_usd`."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self.cache_read_tokens + self.cache_write_tokens


class UsageRow(Spent):
    key: str | None
    """A handle, a task's key, a ref, a date or a model. Null for what an agent used with no task in focus."""
    agent: str | None = None
    """With the next two, only by task."""
    task_id: UUID | None = None
    title: str | None = None


class UsagePage(Page[UsageRow]):
    pass


def _as_typed(value: Any) -> Any:
    """A comma before three digits parts thousands. Before one or two it is the point, as on many phones' keypads."""
    if isinstance(value, str) and (amount := _AMOUNT.fullmatch(value.strip())):
        return f"{amount['whole'].replace(',', '') or 0}.{amount['part'] or 0}"
    if isinstance(value, str | bool):
        raise ValueError("should be an amount in dollars, such as 25 or 7.50")
    return value


Dollars = Annotated[float, Field(gt=0, le=1e9, allow_inf_nan=False), BeforeValidator(_as_typed)]


class NewBudget(Input):
    agent_daily_usd: Dollars | None = None
    """For each of the caller's agents. Null or absent for none."""
    fleet_daily_usd: Dollars | None = None
    """For all of them together."""
    tz: TimeZone | None = None
    """The time zone of its days. If absent it stays, and is at first UTC."""


class BudgetOut(BaseModel):
    agent_daily_usd: float | None
    fleet_daily_usd: float | None
    tz: str
