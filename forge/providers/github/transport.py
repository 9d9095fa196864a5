"""GitHub's addresses, and how it reports a rate limit or a refusal."""

from urllib.parse import urlsplit

from forge.providers.http import USUAL_PAUSE_SECONDS, Transport
from forge.providers.replies import Reply, dig

PUBLIC_API_URL = "https://api.github.com"
ENTERPRISE_SERVER_PATH = "/api/v3"


def web_url(api_url: str) -> str:
    """Where people browse the GitHub whose REST API is at `api_url`."""
    address = urlsplit(api_url)
    on_own_host = address.path.rstrip("/") != ENTERPRISE_SERVER_PATH
    return f"{address.scheme}://{address.netloc.removeprefix('api.') if on_own_host else address.netloc}"


def api_url_of(address: str) -> str:
    """The REST API of the GitHub whose site or API a person has named. With no name, it is the public one."""
    scheme, _, rest = (address.strip() or PUBLIC_API_URL).lower().rpartition("://")
    host = rest.partition("/")[0]
    if (site := host.removeprefix("www.").removeprefix("api.")) == "github.com" or site.endswith(".ghe.com"):
        return f"https://api.{site}"
    return f"{scheme or 'https'}://{host}{ENTERPRISE_SERVER_PATH}"


def is_run_by_github(api_url: str) -> bool:
    return api_url == PUBLIC_API_URL or urlsplit(api_url).netloc.endswith(".ghe.com")


class GitHubTransport(Transport):
    service = "GitHub"
    headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}

    @property
    def is_enterprise_server(self) -> bool:
        return self.api_url.endswith(ENTERPRISE_SERVER_PATH)

    @property
    def graphql_url(self) -> str:
        return f"{self.api_url.removesuffix('/v3')}/graphql"

    def pause_asked(self, reply: Reply) -> float | None:
        said = [dig(reply.json, "message")] if reply.status == 403 else []
        said += [error.get(member) for error in reply.graphql_errors for member in ("type", "message")]
        says_so = any(words == "RATE_LIMITED" or "rate limit" in str(words).lower() for words in said)
        retry_after, spent = reply.number("Retry-After"), reply.number("X-RateLimit-Remaining") == 0
        if not (says_so or reply.status == 429 or (reply.status == 403 and (spent or retry_after is not None))):
            return None
        if retry_after is not None:
            return retry_after
        if spent and (reset := reply.number("X-RateLimit-Reset")):
            return reset - reply.sent_at.timestamp()
        return USUAL_PAUSE_SECONDS

    def refusal_reason(self, reply: Reply) -> str:
        errors = dig(reply.json, "errors")
        causes = [_cause(error) for error in errors] if isinstance(errors, list) else []
        message = ": ".join(filter(None, [str(dig(reply.json, "message") or ""), "; ".join(causes)]))
        needed = reply.headers.get("X-Accepted-GitHub-Permissions")
        return f"{message} (it needs {needed})" if needed and reply.status == 403 else message


def _cause(error: object) -> str:
    """A 422 says only "Validation Failed", and lists its reasons in one of three forms."""
    if not isinstance(error, dict):
        return str(error)
    return str(error.get("message") or f"{error.get('field')} is {error.get('code')}")
