"""Git over HTTP, served by git itself once the token has been checked."""

from __future__ import annotations

import base64
import os
import re
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from tests.fakes.github.checks import Commit
from tests.fakes.github.repository import Repository
from tests.fakes.wire import Reply, Request, text_reply

if TYPE_CHECKING:
    from tests.fakes.github.server import FakeGitHub

ADDRESS = re.compile(r"/(?P<repo>[^/]+/[^/]+)\.git(?P<rest>/info/refs|/git-upload-pack|/git-receive-pack)")


def host(repo: Repository, folder: Path) -> str:
    """Gives the repository an empty git folder, and returns the address to clone."""
    repo.git_dir = folder
    _git(repo, "init", "--bare", f"--initial-branch={repo.default_branch}", str(folder))
    return f"{repo.fake.url}/{repo.full_name}.git"


def answer(github: FakeGitHub, request: Request) -> Reply:
    address = ADDRESS.fullmatch(request.path)
    user, _, password = base64.b64decode(request.headers.get("Authorization", "")[6:]).decode().partition(":")
    if user != "x-access-token" or not (token := github.tokens.get(password)):
        return Reply(401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
    repo = github.find_repo(address["repo"])
    if not (repo and token.sees(repo) and token.may("contents")):
        return text_reply("Repository not found.", 404)
    service = request.query.get("service") or address["rest"][1:]
    if service == "git-receive-pack" and not token.may("contents", "write"):
        return text_reply("Write access to repository not granted.", 403)
    cgi = {
        "GIT_PROJECT_ROOT": str(repo.git_dir),
        "GIT_HTTP_EXPORT_ALL": "1",
        "PATH_INFO": address["rest"],
        "QUERY_STRING": f"service={service}",
        "REQUEST_METHOD": request.method,
        "REMOTE_USER": user,
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
    }
    head, _, body = _git(repo, "http-backend", stdin=request.body, **cgi).partition(b"\r\n\r\n")
    _follow_branches(repo)
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Reply(int(headers.pop("Status", "200")[:3]), body, headers)


def _follow_branches(repo: Repository) -> None:
    listed = _git(repo, "--git-dir", str(repo.git_dir), "branch", "--format=%(refname:short) %(objectname)")
    for branch, sha in map(str.split, listed.decode().splitlines()):
        if repo.branch(branch).sha != sha:
            commit = Commit(repo.fake, repo, sha)
            if pr := next((pr for pr in repo.pull_requests if (pr.head, pr.state) == (branch, "open")), None):
                pr.push(commit=commit)
            else:
                repo.push(branch, commit)


def _git(repo: Repository, *arguments: str, stdin: bytes = b"", **variables: str) -> bytes:
    env = {"PATH": os.environ["PATH"], "HOME": str(repo.git_dir), "GIT_CONFIG_NOSYSTEM": "1", **variables}
    return subprocess.run(["git", *arguments], input=stdin, env=env, capture_output=True, check=True).stdout
