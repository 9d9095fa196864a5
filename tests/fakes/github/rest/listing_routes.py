"""Routes that list what the caller can reach, and its rate limits."""

from tests.fakes.github.errors import refusal
from tests.fakes.github.rest import paging, shapes
from tests.fakes.github.rest.dispatch import Call, route
from tests.fakes.wire import Reply, json_reply


@route("GET", "/user/repos")
def list_own_repositories(call: Call) -> Reply:
    if call.token.installation:
        raise refusal(403, call.token.denial)
    return _repositories(call)


@route("GET", "/installation/repositories")
def list_installation_repositories(call: Call) -> Reply:
    if not call.token.installation:
        raise refusal(403, "You must authenticate with an installation access token")
    return _repositories(call, under="repositories")


@route("GET", "/app/installations", as_app=True)
def list_installations(call: Call) -> Reply:
    return paging.by_number(call, [shapes.installation(call, each) for each in call.github.installations.values()])


@route("GET", "/rate_limit")
def get_rate_limits(call: Call) -> Reply:
    resources = {
        name: {
            "limit": each.limit,
            "used": each.used,
            "remaining": each.remaining,
            "reset": int(each.resets_at.timestamp()),
        }
        for name, each in call.token.budgets.items()
    }
    search = resources["core"] | {"limit": 30, "used": 0, "remaining": 30}
    return json_reply({"resources": resources | {"search": search}, "rate": resources["core"]})


def _repositories(call: Call, under: str = "") -> Reply:
    seen = [repo for repo in call.github.repos if call.token.sees(repo)]

    def body(page: list) -> object:
        rows = [shapes.repository(call, repo) for repo in page]
        return {"total_count": len(seen), under: rows} if under else rows

    return paging.by_number(call, seen, body)
