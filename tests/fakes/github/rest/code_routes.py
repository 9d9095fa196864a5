"""Comparisons, trees and blobs. A comparison always starts at the commit where the head left the base."""

import base64

from tests.fakes.github import contents
from tests.fakes.github.checks import Commit
from tests.fakes.github.errors import not_found, refusal
from tests.fakes.github.rest.dispatch import Call, route
from tests.fakes.wire import Reply, json_reply, text_reply

READ = "contents=read"
MOST_FILES, MOST_LINES = 300, 20_000


@route("GET", "/repo/compare/{basehead}", needs=READ)
def compare(call: Call, basehead: str) -> Reply:
    commit = next((each for each in _commits(call) if basehead.endswith(f"...{each.sha}")), None)
    if commit is None:
        raise not_found()
    if call.request.headers["Accept"] != "application/vnd.github.diff":
        files = [{"filename": path, "status": "modified", "changes": 1} for path in commit.changed_paths]
        return json_reply({"files": files[:MOST_FILES]})
    diff = contents.diff(commit)
    if len(commit.changed_paths) > MOST_FILES or diff.count("\n") > MOST_LINES:
        raise refusal(406, "Sorry, the diff exceeded the maximum number of files or lines.")
    return text_reply(diff)


@route("GET", "/repo/git/trees/{sha}", needs=READ)
def get_tree(call: Call, sha: str) -> Reply:
    return json_reply({"sha": sha, "truncated": False, "tree": _object(call, sha)})


@route("GET", "/repo/git/blobs/{sha}", needs=READ)
def get_blob(call: Call, sha: str) -> Reply:
    data = _object(call, sha).encode()
    content = {"content": base64.encodebytes(data).decode(), "encoding": "base64", "size": len(data)}
    return json_reply({"sha": sha, "node_id": "B_1", "url": call.base + call.path, **content})


def _commits(call: Call) -> list[Commit]:
    return [commit for pr in call.repo.pull_requests for commit in (*pr.commits, *pr.former_heads)]


def _object(call: Call, sha: str) -> str | list[dict]:
    for commit in _commits(call):
        if sha in (found := contents.objects(commit)):
            return found[sha]
    raise not_found()
