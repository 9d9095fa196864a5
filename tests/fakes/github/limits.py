"""GitHub's rate limits, and its limits on the size of a GraphQL query."""

from tests.fakes.budget import Budget
from tests.fakes.faults import Call, Fault, reply
from tests.fakes.github.errors import refusal
from tests.fakes.graph.operation import Field, Operation, QueryError, descendants
from tests.fakes.wire import Reply, json_reply

LARGEST_PAGE = 100
MOST_NODES = 500_000
PRIMARY_MESSAGE = "API rate limit exceeded."
SECONDARY_MESSAGE = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."


def primary_rate_limit(seconds: int = 60, *, status: int = 403) -> Fault:
    """REST answers `status`; GraphQL answers 200 with a RATE_LIMITED error."""

    def fault(call: Call) -> Reply:
        budget = Budget(5000)
        budget.exhaust(seconds)
        return limited(budget, "graphql" if call.request.path.endswith("/graphql") else "core", status)

    return fault


def secondary_rate_limit(retry_after: int | None = 60, *, status: int = 403) -> Fault:
    """`status` is 403 or 429, or 200 for GraphQL's form. The primary budget looks healthy throughout."""
    headers = {"x-ratelimit-limit": "5000", "x-ratelimit-remaining": "4000"}
    if retry_after is not None:
        headers["retry-after"] = str(retry_after)
    if status == 200:
        return reply(json_reply({"errors": [{"message": SECONDARY_MESSAGE}]}, 200, headers))
    return reply(refusal(status, SECONDARY_MESSAGE, headers).reply)


def timeout_above(most_nodes: int, *, status: int = 502) -> Fault:
    """A query for more nodes than that times out. `status` is 502 or 504, or 200 for the form with an error."""

    def fault(call: Call) -> Reply:
        if not call.request.document or node_count(Operation(call.request).fields) <= most_nodes:
            return call.answer()
        return json_reply({"data": None, "errors": [{"message": "This may be the result of a timeout."}]}, status)

    return fault


def limited(budget: Budget, resource: str, status: int = 403) -> Reply:
    headers = budget_headers(budget, resource)
    if resource == "graphql":
        return json_reply({"errors": [{"type": "RATE_LIMITED", "message": PRIMARY_MESSAGE}]}, 200, headers)
    return refusal(status, PRIMARY_MESSAGE, headers).reply


def budget_headers(budget: Budget, resource: str) -> dict[str, str]:
    return {
        "x-ratelimit-limit": str(budget.limit),
        "x-ratelimit-remaining": str(budget.remaining),
        "x-ratelimit-used": str(budget.used),
        "x-ratelimit-reset": str(int(budget.resets_at.timestamp())),
        "x-ratelimit-resource": resource,
    }


def check_size(fields: list[Field]) -> None:
    for field in descendants(fields):
        if field.page_size is None and field.lists_nodes:
            message = f"You must provide a `first` or `last` value to paginate the `{field.name}` connection."
            raise QueryError(message, type="MISSING_PAGINATION_BOUNDARIES")
        if field.page_size is not None and not 1 <= field.page_size <= LARGEST_PAGE:
            message = f"Requesting {field.page_size} records on `{field.name}` is outside the limit of {LARGEST_PAGE}."
            raise QueryError(message, type="EXCESSIVE_PAGINATION")
        if field.name == "nodes" and len(field.arguments.get("ids", ())) > LARGEST_PAGE:
            raise QueryError(f"You may not provide more than {LARGEST_PAGE} node ids.", type="ARGUMENT_LIMIT")
    if (nodes := node_count(fields)) > MOST_NODES:
        message = f"This query requests up to {nodes:,} possible nodes, over the limit of {MOST_NODES:,}."
        raise QueryError(message, type="MAX_NODE_LIMIT_EXCEEDED")


def node_count(fields: list[Field]) -> int:
    """GitHub prices a query as if every page were full, whatever it really holds."""
    return sum((field.page_size or 0) + _fan_out(field) * node_count(field.children) for field in fields)


def cost(fields: list[Field]) -> int:
    return max(1, round(_connection_reads(fields) / 100))


def _connection_reads(fields: list[Field]) -> int:
    return sum(bool(field.page_size) + _fan_out(field) * _connection_reads(field.children) for field in fields)


def _fan_out(field: Field) -> int:
    return field.page_size or len(field.arguments.get("ids", ())) or 1
