"""The end of an Actions job's log, in memory that does not depend on the log's size."""

import re

from pydantic import BaseModel

from forge.providers.errors import NotFoundError, PermanentError
from forge.providers.github.api import GitHubApi
from forge.providers.github.auth import App
from forge.providers.github.lists import get_checked
from forge.providers.github.payloads import ACTIONS
from forge.providers.http import ApiRequest, Caller, Transport
from forge.providers.logs import tail_of
from forge.providers.replies import Reply
from forge.providers.types import Authorize, LogTail


class _App(BaseModel):
    slug: str = ""


class _CheckRun(BaseModel):
    name: str
    status: str
    conclusion: str | None
    app: _App | None


class _Storage(Transport):
    """The host that stores logs. Its links are signed, so it is sent no credentials."""

    service = "GitHub's log storage"
    headers = {"Accept-Encoding": "identity"}

    def refusal_reason(self, reply: Reply) -> str:
        return ""  # It can quote the link's signature.

    def tail(self, link: str, size: int) -> bytes:
        """The storage ignores "the last N bytes", so this learns the length first. A 200 is the whole log."""
        reply = self._range(link, 0, 0, size)
        if reply.status == 200:
            return reply.body
        if not (length := re.fullmatch(r"bytes 0-0/([0-9]{1,15})", reply.headers.get("Content-Range", ""))):
            raise reply.failure("did not say how long the log is")
        return self._range(link, max(0, int(length[1]) - size), int(length[1]) - 1, size).body

    def _range(self, link: str, first: int, last: int, size: int) -> Reply:
        return self.request(
            ApiRequest("GET", link, headers={"Range": f"bytes={first}-{last}"}, keep_last=size), Caller()
        )


def read_tail(api: GitHubApi, repo: str, check_run_id: int, max_bytes: int, authorize: Authorize) -> LogTail:
    reply, repo = get_checked(api, repo, f"/check-runs/{check_run_id}", authorize)
    run = reply.read(_CheckRun)
    if run.app is None or run.app.slug != ACTIONS:
        raise PermanentError(f"Check run {check_run_id} is not a GitHub Actions job, so GitHub has no log of it.")
    unfinished = PermanentError(f"Check run {check_run_id} has not finished writing its log. Try again later.")
    if run.status != "completed":
        raise unfinished
    link = _link(api, repo, check_run_id)
    try:
        raw = _Storage(link, deadline=api.transport.deadline).tail(link, max_bytes + 1)
    except PermanentError as refusal:
        if refusal.status != 416:  # An empty log has no first byte.
            raise (unfinished if refusal.status == 404 else PermanentError(str(refusal))) from None
        raw = b""
    return tail_of(run.name, run.conclusion, raw, max_bytes)


def _link(api: GitHubApi, repo: str, job_id: int) -> str:
    try:
        reply = api.get(repo, f"/actions/jobs/{job_id}/logs", expects_link=True)
    except NotFoundError as refusal:
        fate = "has expired" if refusal.status == 410 else "does not exist: the job never ran, or its log was deleted"
        raise PermanentError(f"The log of check run {job_id} {fate}.") from None
    except PermanentError as refusal:
        if refusal.status != 403:
            raise
        who = f"The installation of {repo.partition('/')[0]}" if isinstance(api.identity, App) else "The GitHub token"
        raise PermanentError(f"{who} lacks Actions: read, which logs need. Ask your operator to add it.") from None
    if not re.match("https?://", link := reply.headers.get("Location", "")):
        raise reply.failure("did not say where the log is")
    api.check_download(link)
    return link
