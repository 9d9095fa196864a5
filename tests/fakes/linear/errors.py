"""Linear's error objects."""

from tests.fakes.graph.operation import QueryError
from tests.fakes.wire import Reply, json_reply


def error(message: str, code: str, kind: str, explanation: str | None = None) -> QueryError:
    extensions = {"code": code, "type": kind, "userError": True, "userPresentableMessage": explanation or message}
    return QueryError(message, extensions=extensions)


def invalid_input(message: str, explanation: str | None = None) -> QueryError:
    return error(message, "INPUT_ERROR", "invalid input", explanation)


def not_found(entity: str) -> QueryError:
    return invalid_input(f"Entity not found: {entity}", f"Could not find referenced {entity}.")


def error_reply(failure: QueryError, status: int, headers: dict[str, str] | None = None) -> Reply:
    return json_reply({"errors": [failure.entry]}, status, headers)
