"""One valid call of every forge tool, and the route that does the same."""

from tests.fakes.github.rest.comment_routes import add_comment

ROUTES = {
    "forge_get_issue": ("GET", "issue"),
    "forge_list_issues": ("GET", "issues"),
    "forge_create_issue": ("POST", "issues"),
    "forge_update_issue": ("PATCH", "issue"),
    "forge_get_pull_request": ("GET", "pull-request"),
    "forge_list_pull_requests": ("GET", "pull-requests"),
    "forge_list_pull_request_files": ("GET", "pull-request-files"),
    "forge_get_check_log": ("GET", "check-log"),
    "forge_create_pull_request": ("POST", "pull-requests"),
    "forge_update_pull_request": ("PATCH", "pull-request"),
    "forge_list_comments": ("GET", "comments"),
    "forge_comment": ("POST", "comments"),
    "forge_submit_review": ("POST", "reviews"),
    "forge_reply_to_thread": ("POST", "thread-replies"),
}


def every_call(repo, log_storage):
    """Fills the repository with what they need. They work in this order, since one edits what another opened."""
    name, issue, pr = repo.full_name, repo.open_issue(labels=["bug"]), repo.open_pull_request()
    run, thread = pr.check("lint", "failure"), pr.add_thread()
    log_storage.write(run, b"It broke\n"), pr.touch("app.py"), add_comment(issue, "Me too"), repo.branch("fix")
    remark = {"path": "app.py", "line": 1, "body": "Here"}
    return {
        "forge_get_issue": {"ref": issue.ref},
        "forge_list_issues": {"repo": name, "labels": ["bug"]},
        "forge_get_pull_request": {"ref": pr.ref},
        "forge_list_pull_requests": {"repo": name},
        "forge_list_pull_request_files": {"ref": pr.ref},
        "forge_get_check_log": {"repo": name, "check_run_id": run.id},
        "forge_list_comments": {"ref": issue.ref},
        "forge_create_pull_request": {"repo": name, "title": "Fix", "head": "fix"},
        "forge_update_pull_request": {"ref": f"{name}#{pr.number + 1}", "body": "Better", "ready": True},
        "forge_create_issue": {"repo": name, "title": "Broken", "labels": ["bug"]},
        "forge_update_issue": {"ref": issue.ref, "state": "closed"},
        "forge_comment": {"ref": pr.ref, "body": "Hello"},
        "forge_submit_review": {"ref": pr.ref, "verdict": "approve", "comments": [remark]},
        "forge_reply_to_thread": {"ref": pr.ref, "thread_id": thread.node_id, "body": "Done", "resolve": True},
    }


def over_rest(client, tool, arguments, **options):
    method, path = ROUTES[tool]
    return client.send(method, f"forge/{path}", **{"params" if method == "GET" else "body": arguments}, **options)
