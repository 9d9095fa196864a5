"""The HTTP client behind every provider: deadlines, redirects, paging, rate limits and typed errors."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, TypeVar
from urllib.parse import urljoin, urlsplit

import requests
from django.db import connection
from requests.adapters import HTTPAdapter
from urllib3 import Timeout
from urllib3.exceptions import MaxRetryError

from compass.core.threads import NETWORK_THREADS
from forge.providers.errors import (
    ForgeError,
    NotFoundError,
    PermanentError,
    RateLimitedError,
    RetryableError,
    TimedOutError,
    UncertainError,
)
from forge.providers.replies import Reply
from forge.providers.types import Listing

T = TypeVar("T")

DEADLINE_SECONDS = 30.0
LONGEST_WAIT_SECONDS = 5
"""A rate limit that lifts this soon is waited out. A longer one goes back to the caller, who has other work."""
USUAL_PAUSE_SECONDS = 60
LONGEST_PAUSE_SECONDS = 3600
LARGEST_REPLY_BYTES = 32 * 2**20
MOST_ROUNDS = 5
MOST_PAGES = 500
LARGEST_PAGE = 100


class Caller:
    """An identity at a service, with its own rate limit. This base class sends fixed credentials."""

    def __init__(self, credentials: Mapping[str, str] | None = None) -> None:
        self._credentials = credentials or {}
        self.paused_until = datetime.min.replace(tzinfo=UTC)
        self.refusals = 0
        """How many times in a row it came back after a pause and was still over a limit."""

    def pause(self, seconds: float, reply: Reply) -> None:
        """Where the service names no time, each refusal in a row doubles the pause."""
        if reply.sent_at >= self.paused_until:  # Requests that were under way together are one refusal.
            self.refusals += 1
        if seconds == USUAL_PAUSE_SECONDS and reply.number("Retry-After") is None:
            seconds *= 2 ** min(max(self.refusals - 1, 0), 6)
        self.paused_until = datetime.now(UTC) + timedelta(seconds=min(max(seconds, 1), LONGEST_PAUSE_SECONDS))

    def credentials(self) -> Mapping[str, str]:
        """The headers that say who is calling."""
        return self._credentials

    def renew(self) -> bool:
        """Called when the service refuses the credentials. Returns whether the next ones will differ."""
        return False


@dataclass(frozen=True)
class ApiRequest:
    method: str
    url: str
    params: Mapping[str, str | int] | None = None
    json: Any = None
    form: Mapping[str, str] | None = field(default=None, repr=False)
    writes: bool = False
    """Whether it changes something. A lost reply is then an `UncertainError` instead of a `RetryableError`."""
    headers: Mapping[str, str] = field(default_factory=dict)
    keep_last: int | None = None
    """Keep only this many bytes, from the end of a body of any size."""
    keep_first: int | None = None
    """Stop reading after this many bytes."""
    expects_link: bool = False
    """A 302 is the answer: it points to a download, which is fetched without credentials."""


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Even when told not to follow a redirect, requests would parse its target and read its body unbounded."""


class Transport:
    """Sends requests to one service. A subclass says how that service reports a rate limit and a refusal."""

    service: ClassVar[str]
    headers: ClassVar[Mapping[str, str]] = {}

    def __init__(self, api_url: str, *, deadline: float = DEADLINE_SECONDS) -> None:
        self.api_url = api_url.rstrip("/")
        self.deadline = deadline
        self._session = _Session()
        self._session.headers.update({"User-Agent": "compass-board", **self.headers})
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(pool_maxsize=NETWORK_THREADS))
        # Without an `auth`, requests would replace our Authorization header with an entry of ~/.netrc.
        self._session.auth = lambda request: request

    def pause_asked(self, reply: Reply) -> float | None:
        """How many seconds the service wants us to stay away, or None if this is no rate limit."""
        return (reply.number("Retry-After") or USUAL_PAUSE_SECONDS) if reply.status == 429 else None

    def refusal_reason(self, reply: Reply) -> str:
        """The service's explanation of a refusal."""
        return reply.body.decode(errors="replace")

    def request(self, call: ApiRequest, caller: Caller) -> Reply:
        """Returns a 2xx reply within the deadline, or raises a `ForgeError`."""
        give_up_at = time.monotonic() + self.deadline
        may_renew, redirected = True, False
        for _ in range(MOST_ROUNDS):
            _return_database_connection()
            self._wait_for_budget(caller, give_up_at)
            reply = self._exchange(call, caller.credentials(), give_up_at)
            if (pause := self.pause_asked(reply)) is not None:
                caller.pause(pause, reply)
            elif reply.status == 401 and may_renew and caller.renew():
                may_renew = False
            elif 200 <= reply.status < 300 or (reply.status == 302 and call.expects_link):
                caller.refusals = 0
                return replace(reply, redirected=True) if redirected else reply
            elif reply.status in (307, 308) or (reply.status in (301, 302) and call.method == "GET"):
                call, redirected = self._follow(call, reply.headers.get("Location", "")), True
            else:
                raise self._refusal(reply)
        if caller.paused_until > datetime.now(UTC):
            raise RateLimitedError(self.service, caller.paused_until)
        raise RetryableError(f"{self.service} kept redirecting the request.")

    def pages(self, call: ApiRequest, caller: Caller) -> Iterator[Reply]:
        """Every page of a list, by its `Link` headers."""
        for _ in self.page_budget():
            reply = self.request(call, caller)
            yield reply
            if not reply.next_url:
                return
            call = self._follow(call, reply.next_url)

    def page_budget(self) -> Iterator[int]:
        """Counts a loop over pages, and raises at the limit so that a partial list is never taken for a whole one."""
        yield from range(MOST_PAGES)
        raise RetryableError(f"{self.service} sent more than {MOST_PAGES} pages of one list.")

    def _wait_for_budget(self, caller: Caller, give_up_at: float) -> None:
        wait = (caller.paused_until - datetime.now(UTC)).total_seconds()
        if wait > 0:
            if wait > min(LONGEST_WAIT_SECONDS, give_up_at - time.monotonic()):
                raise RateLimitedError(self.service, caller.paused_until)
            time.sleep(wait)

    def _follow(self, call: ApiRequest, location: str) -> ApiRequest:
        with suppress(ValueError):
            url = urljoin(call.url, location)
            if urlsplit(url.lower())[:2] == urlsplit(self.api_url.lower())[:2]:
                return replace(call, url=url, params=None)
        raise PermanentError(f"{self.service} pointed to another host, where Compass sends no credentials.")

    def _exchange(self, call: ApiRequest, credentials: Mapping[str, str], give_up_at: float) -> Reply:
        _return_database_connection()  # Finding the credentials may have taken one again.
        sent_at = datetime.now(UTC)
        try:
            with self._session.request(
                call.method,
                call.url,
                params=call.params,
                json=call.json,
                data=call.form,
                headers={**call.headers, **credentials},
                timeout=Timeout(total=max(give_up_at - time.monotonic(), 0.001)),  # type: ignore[arg-type]
                stream=True,
            ) as response:
                body = _read_body(response, give_up_at, call)
        except (requests.RequestException, UnicodeError) as error:
            # The cause stays behind because requests quotes headers in its messages.
            raise self._network_error(call, error, timed_out=time.monotonic() >= give_up_at) from None
        form_secrets = [value for name, value in (call.form or {}).items() if "secret" in name]
        return Reply(
            service=self.service,
            status=response.status_code,
            headers=response.headers,
            body=body,
            next_url=response.links.get("next", {}).get("url"),
            sent_at=sent_at,
            to_a_write=call.writes,
            secrets=(*(value.removeprefix("Bearer ") for value in credentials.values()), *form_secrets),
        )

    def _network_error(self, call: ApiRequest, error: Exception, *, timed_out: bool) -> ForgeError:
        host = urlsplit(self.api_url).netloc.rpartition("@")[2]
        if isinstance(error, ValueError):
            return PermanentError(f"The address or the credential for {self.service} holds a character that it cannot.")
        if error.args and isinstance(error.args[0], MaxRetryError):
            if not isinstance(error, requests.exceptions.SSLError):
                return RetryableError(f"{self.service} cannot be reached at {host}.")
            what = f"at {host} could not be reached securely. For a private authority, set REQUESTS_CA_BUNDLE"
            what += ". If it serves plain HTTP, begin its address with http rather than https"
        elif timed_out or isinstance(error, requests.Timeout):
            what = f"did not answer within {self.deadline:g} seconds"
        else:
            what = "did not send a whole reply"
        return (UncertainError if call.writes else RetryableError)(f"{self.service} {what}.")

    def _refusal(self, reply: Reply) -> ForgeError:
        if reply.status in (502, 504) and not reply.to_a_write:
            return TimedOutError(f"{self.service} is in trouble (HTTP {reply.status}).")
        if reply.status >= 500 or reply.status == 408:
            return reply.failure(f"is in trouble (HTTP {reply.status})")
        what = "the credentials" if reply.status == 401 else "the request"
        words = reply.quote(self.refusal_reason(reply))
        message = f"{self.service} refused {what} (HTTP {reply.status}){': ' if words else ''}{words}."
        return (NotFoundError if reply.status in (404, 410) else PermanentError)(message, reply.status)


def numbered_page(fetch: Callable[[int, str | None], tuple[list[T], str | None]], page: int, size: int) -> Listing[T]:
    """Returns one page of a list that has only cursors. `fetch(count, cursor)` gives items and the next cursor."""
    items: list[T] = []
    cursor = None
    while len(items) < page * size:
        batch, cursor = fetch(min(page * size - len(items), LARGEST_PAGE), cursor)
        items += batch
        if not (batch and cursor):
            break
    return Listing(items[(page - 1) * size : page * size], cursor is not None)


def _return_database_connection() -> None:
    """Frees the thread's database connection, since more requests can hang than the pool has connections."""
    if connection.in_atomic_block:
        raise RuntimeError("An outside service cannot be called inside a transaction.")
    connection.close()


def _read_body(response: requests.Response, give_up_at: float, call: ApiRequest) -> bytes:
    """A socket's timeout starts again with each byte, so a timer has to end a reply that trickles."""

    def hang_up() -> None:
        with suppress(RuntimeError, ValueError, OSError):  # The reply ended just in time.
            response.raw.shutdown()

    timer = threading.Timer(give_up_at - time.monotonic(), hang_up)
    timer.start()
    try:
        body = bytearray()
        for chunk in response.iter_content(2**16):
            body += chunk
            if call.keep_last:
                del body[: -call.keep_last]
            if call.keep_first and len(body) >= call.keep_first:
                return bytes(body[: call.keep_first])
            if len(body) > LARGEST_REPLY_BYTES:
                raise requests.RequestException("The reply is too large.")
        if time.monotonic() >= give_up_at:  # A reply of no stated length looks whole when it is hung up on.
            raise requests.Timeout
        return bytes(body)
    finally:
        timer.cancel()
