"""GitHub's REST error replies."""

from tests.fakes.wire import RefusalError, json_reply

DOCUMENTATION = "https://docs.github.com/rest"


def refusal(status: int, message: str, headers: dict[str, str] | None = None) -> RefusalError:
    body = {"message": message, "documentation_url": DOCUMENTATION, "status": str(status)}
    return RefusalError(json_reply(body, status, headers))


def invalid(*errors: str | dict[str, str]) -> RefusalError:
    message = "Unprocessable Entity" if isinstance(errors[0], str) else "Validation Failed"
    return RefusalError(json_reply({"message": message, "errors": errors, "documentation_url": DOCUMENTATION}, 422))


def not_found() -> RefusalError:
    return refusal(404, "Not Found")


def moved(location: str, method: str = "GET") -> RefusalError:
    body = {"message": "Moved Permanently", "url": location, "documentation_url": DOCUMENTATION}
    return RefusalError(json_reply(body, 301 if method == "GET" else 307, {"Location": location}))
