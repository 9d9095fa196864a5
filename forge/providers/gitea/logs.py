"""The end of the log of a Gitea Actions job. Its status has no id of the job, only the address of its page."""

import re

from pydantic import BaseModel

from forge.providers.errors import LogForbiddenError, NotFoundError, PermanentError
from forge.providers.gitea.api import GiteaApi
from forge.providers.gitea.payloads import Repository
from forge.providers.logs import tail_of
from forge.providers.types import LogTail

JOBS_IN_A_RUN = 10**6

_JOB_PAGE = re.compile(r"/[^/]+/[^/]+(?:/[^/]+)*?/actions/runs/([0-9]{1,9})/jobs/([0-9]{1,6})")


class _Linked(BaseModel):
    id: int
    html_url: str


class _Job(_Linked):
    name: str
    status: str
    conclusion: str | None = None


def check_run_id(target_url: str) -> int | None:
    """Packs the two numbers of a job's address into one. Only Gitea's own Actions give a relative address."""
    found = _JOB_PAGE.fullmatch(target_url)
    return int(found[1]) * JOBS_IN_A_RUN + int(found[2]) if found else None


def read_tail(api: GiteaApi, repository: Repository, check_run_id: int, max_bytes: int) -> LogTail:
    job = _job(api, repository, *divmod(check_run_id, JOBS_IN_A_RUN))
    if job is None:
        raise PermanentError(f"{repository.full_name} has no job {check_run_id}. Its run may have been deleted.")
    if job.status != "completed":
        raise PermanentError(f"Check run {check_run_id} has not finished writing its log. Try again later.")
    try:
        raw = api.download(f"{repository.path}/actions/jobs/{job.id}/logs", keep_last=max_bytes + 1).body
    except NotFoundError:
        raise PermanentError(f"Check run {check_run_id} has no log: it never ran, or the log has expired.") from None
    return tail_of(job.name, job.conclusion, raw, max_bytes)


def _job(api: GiteaApi, repository: Repository, run_number: int, job_number: int) -> _Job | None:
    path, page = f"{repository.path}/actions/runs", f"/actions/runs/{run_number}"
    try:
        runs = api.every(_Linked, path, under="workflow_runs")
        run = next((each for each in runs if int(each.html_url.rpartition("/")[2]) <= run_number), None)
    except PermanentError as refusal:
        if refusal.status != 403:
            raise
        raise LogForbiddenError(
            f"Gitea tells only an owner of {repository.full_name} which job is behind a check, and Compass is none."
        ) from None
    jobs = api.every(_Job, f"{path}/{run.id}/jobs", under="jobs") if run else ()
    return next((each for each in jobs if each.html_url.endswith(f"{page}/jobs/{job_number}")), None)
