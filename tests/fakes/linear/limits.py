"""Linear's limits on requests and on the complexity of a query."""

from tests.fakes.budget import Budget
from tests.fakes.clock import epoch_millis
from tests.fakes.faults import Fault
from tests.fakes.graph.operation import Field, descendants
from tests.fakes.linear.errors import error, error_reply, invalid_input
from tests.fakes.wire import Reply

HOURLY_REQUESTS = 1500
DEFAULT_PAGE = 50
LARGEST_PAGE = 250
MOST_COMPLEXITY = 10_000


def rate_limit(seconds: int = 60, *, status: int = 400) -> Fault:
    """Linear has been seen to give this error with status 200, 400 and 429."""

    def fault(call) -> Reply:
        budget = Budget(HOURLY_REQUESTS)
        budget.exhaust(seconds)
        return limited(budget, status)

    return fault


def limited(budget: Budget, status: int = 400) -> Reply:
    return error_reply(error("Rate limit exceeded", "RATELIMITED", "ratelimited"), status, budget_headers(budget))


def budget_headers(budget: Budget) -> dict[str, str]:
    return {
        "X-RateLimit-Requests-Limit": str(budget.limit),
        "X-RateLimit-Requests-Remaining": str(budget.remaining),
        "X-RateLimit-Requests-Reset": str(epoch_millis(budget.resets_at)),
    }


def check_size(fields: list[Field]) -> None:
    if any(not 1 <= field.page_size <= LARGEST_PAGE for field in descendants(fields) if field.page_size is not None):
        raise invalid_input("Argument Validation Error", f"A page holds between 1 and {LARGEST_PAGE} items.")
    if sum(map(_complexity, fields)) > MOST_COMPLEXITY:
        raise invalid_input("Query too complex", f"The most complexity allowed is {MOST_COMPLEXITY}.")


def _complexity(field: Field) -> float:
    if not field.children:
        return 0.1
    inside = sum(map(_complexity, field.children))
    return inside * (field.page_size or DEFAULT_PAGE) if field.lists_nodes else 1 + inside
