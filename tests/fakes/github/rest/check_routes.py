"""A check run, and the log of the Actions job that has its id."""

from tests.fakes.clock import iso_seconds
from tests.fakes.github.checks import ACTIONS, CheckRun
from tests.fakes.github.errors import not_found, refusal
from tests.fakes.github.rest import shapes
from tests.fakes.github.rest.dispatch import Call, route
from tests.fakes.wire import Reply, json_reply


@route("GET", "/repo/check-runs/{id}", needs="checks=read")
def get_check_run(call: Call, id: str) -> Reply:
    run = _find(call, id)
    url = f"{call.base}/repos/{call.repo.full_name}/check-runs/{id}"
    output = dict.fromkeys(("title", "summary", "text")) | {"annotations_count": 0, "annotations_url": url}
    return json_reply(
        {
            "id": run.id,
            "node_id": run.node_id,
            "name": run.name,
            "head_sha": run.commit.sha,
            "status": run.status,
            "conclusion": run.conclusion,
            "url": url,
            "html_url": run.details_url,
            "details_url": run.details_url,
            "external_id": "",
            "started_at": iso_seconds(run.started_at),
            "completed_at": iso_seconds(run.completed_at),
            "check_suite": {"id": run.suite_id},
            "app": shapes.app(call) | {"id": call.github.app_id(run.app), "slug": run.app, "name": run.app},
            "output": output,
            "pull_requests": [],
        }
    )


@route("GET", "/repo/commits/HEAD/check-runs", needs="checks=read")
def list_check_runs_of_the_default_branch(call: Call) -> Reply:
    return json_reply({"total_count": 0, "check_runs": []})


@route("GET", "/repo/commits/HEAD/status", needs="statuses=read")
def get_status_of_the_default_branch(call: Call) -> Reply:
    repository, sha = shapes.repository(call, call.repo), call.repo.branch(call.repo.default_branch).sha
    links = dict.fromkeys(("url", "commit_url"), f"{repository['url']}/commits/{sha}")
    return json_reply(
        {"state": "pending", "statuses": [], "total_count": 0, "sha": sha, "repository": repository} | links
    )


@route("GET", "/repo/actions/jobs/{id}/logs", needs="actions=read")
def get_job_log(call: Call, id: str) -> Reply:
    if (run := _find(call, id)).app != ACTIONS:
        raise not_found()
    if run in call.github.log_storage.expired:
        raise refusal(410, "Server Error")
    return Reply(302, headers={"Location": call.github.log_storage.link(run)})


def _find(call: Call, id: str) -> CheckRun:
    for run in (run for pr in call.repo.pull_requests for commit in pr.commits for run in commit.runs):
        if str(run.id) == id:
            return run
    raise not_found()
