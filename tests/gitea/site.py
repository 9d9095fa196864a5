"""What people and CI do on the real Gitea, under the method names of the GitHub fake so that a test can drive both."""

import base64
import itertools
from functools import cache

import requests

from tests.fakes.server import FakeServer
from tests.fakes.wire import Reply
from tests.gitea.server import ADMIN, PASSWORD
from tests.support.clients import eventually

COMPASS = "compass"
SCOPES = ["write:repository", "write:issue", "read:user", "read:organization"]
"""Those that the guide asks for."""
EVENTS = ["push", "repository", "issues", "pull_request", "pull_request_review", "status"]
VERDICTS = {"approved": "APPROVED", "changes_requested": "REQUEST_CHANGES", "commented": "COMMENT"}


class Site:
    def __init__(self, url):
        self.url, self.serial = url, itertools.count(1)
        for name in (COMPASS, "dev", "ann", "bob", "visitor"):
            account = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
            self.call("POST", "/admin/users", **account, must_change_password=False)
        self.token = self.new_token(SCOPES)

    def send(self, method, path, *, by=ADMIN, **members):
        return requests.request(
            method, f"{self.url}/api/v1{path}", json=members or None, auth=(by, PASSWORD), timeout=60
        )

    def call(self, method, path, **members):
        reply = self.send(method, path, **members)
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def new_token(self, scopes, user=COMPASS):
        name = f"token-{next(self.serial)}"
        return self.call("POST", f"/users/{user}/tokens", by=user, name=name, scopes=scopes)["sha1"]


class Repository:
    """It is under an owner of its own, so that no test sees another's. Its name on Gitea has capitals."""

    def __init__(self, site):
        self.site, self.owner = site, f"acme{next(site.serial)}"
        self.full_name = f"{self.owner}/web"
        site.call("POST", "/orgs", username=self.owner.title())
        site.call("POST", f"/orgs/{self.owner}/repos", name="Web", auto_init=True, private=True)
        for name, permission in {COMPASS: "admin", "dev": "write", "ann": "write", "bob": "write"}.items():
            self.admit(name, permission)
        self.label = cache(lambda name: self.call("POST", "/labels", name=name, color="#ee0701")["id"])

    def call(self, method, path="", **members):
        return self.site.call(method, f"/repos/{self.full_name}{path}", **members)

    def admit(self, name, permission):
        self.call("PUT", f"/collaborators/{name}", permission=permission)

    def send_webhooks(self, url, secret):
        config = {"url": url, "secret": secret, "content_type": "json"}
        self.call("POST", "/hooks", type="gitea", active=True, events=EVENTS, config=config)

    def commit(self, branch, *, start=None, path=None):
        """Adds a file, and returns the commit. With `start`, the branch is new."""
        serial = next(self.site.serial)
        content = base64.b64encode(f"Text {serial}\n".encode()).decode()
        where = {"branch": start or branch, "new_branch": branch}
        return self.call("POST", f"/contents/{path or f'{serial}.txt'}", content=content, **where)["commit"]["sha"]

    def branch(self, name):
        self.commit(name, start="main")

    def open_pull_request(self, title="A change", *, body="", head=None, base="main", draft=False, path=None):
        head = head or f"change-{next(self.site.serial)}"
        path = path or f"{head}.txt"
        self.commit(head, start=base, path=path)
        fields = {"title": "WIP: " * draft + title, "body": body, "head": head, "base": base}
        return PullRequest(self, self.call("POST", "/pulls", by="dev", **fields)["number"], path)

    def open_issue(self, title="A problem", *, body="", labels=()):
        made = self.call("POST", "/issues", by="dev", title=title, body=body, labels=list(map(self.label, labels)))
        return Issue(self, made["number"])

    def protect(self, branch="main", **rules):
        if self.call("GET", f"/branches/{branch}")["protected"]:
            self.call("PATCH", f"/branch_protections/{branch}", **rules)
        else:
            self.call("POST", "/branch_protections", rule_name=branch, enable_push=True, **rules)

    def require_checks(self, branch, *names):
        self.protect(branch, enable_status_check=True, status_check_contexts=names)

    def require_approvals(self, branch, count=1):
        self.protect(branch, required_approvals=count)

    def rename(self, name):
        self.full_name = self.call("PATCH", name=name)["full_name"].lower()


class Issue:
    def __init__(self, repo, number):
        self.repo, self.number = repo, number

    @property
    def ref(self):
        return f"{self.repo.full_name}#{self.number}"

    @property
    def comments(self):
        return [comment["body"] for comment in self.repo.call("GET", f"/issues/{self.number}/comments")]

    def comment(self, body, author="ann"):
        self.repo.call("POST", f"/issues/{self.number}/comments", by=author, body=body)

    def close(self):
        self.repo.call("PATCH", f"/issues/{self.number}", state="closed")

    def delete(self):
        self.repo.call("DELETE", f"/issues/{self.number}")


class PullRequest(Issue):
    def __init__(self, repo, number, path=None):
        super().__init__(repo, number)
        self.path, self.shown = path, self.call("GET")
        self.head, self.head_sha = self.shown["head"]["label"], self.shown["head"]["sha"]

    def call(self, method, path="", **members):
        return self.repo.call(method, f"/pulls/{self.number}{path}", **members)

    def mark_ready(self):
        self.call("PATCH", title=self.shown["title"].removeprefix("WIP: "))

    def status(self, context, state="success"):
        self.repo.call("POST", f"/statuses/{self.head_sha}", context=context, state=state)

    def review(self, author, state="approved", *, body="Seen", **more):
        return self.call("POST", "/reviews", by=author, event=VERDICTS[state], body=body, **more)

    def dismiss(self, review):
        self.call("POST", f"/reviews/{review['id']}/dismissals", message="No longer applies")

    def add_thread(self, author="ann", body="Why this way?"):
        self.review(author, "commented", body="", comments=[{"path": self.path, "new_position": 1, "body": body}])

    def push(self):
        self.head_sha = self.repo.commit(self.head)

    def write(self, files):
        """Pushes one commit that gives these files that text, or with None deletes them."""
        changes = []
        for path, text in files.items():
            now = self.repo.site.send("GET", f"/repos/{self.repo.full_name}/contents/{path}?ref={self.head}")
            operation = "delete" if text is None else "update" if now.ok else "create"
            content = base64.b64encode((text or "").encode()).decode()
            changes.append({"operation": operation, "path": path, "content": content, "sha": now.json().get("sha")})
        self.head_sha = self.repo.call("POST", "/contents", branch=self.head, files=changes)["commit"]["sha"]
        return self.head_sha

    def conflict(self):
        self.repo.commit(self.shown["base"]["label"], path=self.path)
        eventually(lambda: not self.call("GET")["mergeable"])

    def merge(self):
        assert self._try_merge(self.head_sha) == 200

    def would_merge(self):
        """Gitea looks at the head only after every rule has passed, so a wrong head asks without merging."""
        return self._try_merge("1" * 40) == 409

    def _try_merge(self, head):
        def attempt():
            if not self.call("GET")["mergeable"]:  # Looking at it also restarts a check that Gitea has put off.
                return None
            path = f"/repos/{self.repo.full_name}/pulls/{self.number}/merge"
            reply = self.repo.site.send("POST", path, by="ann", Do="merge", head_commit_id=head)
            return "try again later" not in reply.text and reply.status_code

        return eventually(attempt, 60)


class Runner:
    """Speaks the protocol of Gitea's runners, and reports a result for a job without running it."""

    def __init__(self, repo, label):
        self.url, self.headers = f"{repo.site.url}/api/actions/runner.v1.RunnerService", {}
        token = repo.call("POST", "/actions/runners/registration-token")["token"]
        runner = self._call("Register", name=label, token=token, labels=[label])["runner"]
        self.headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def fail_a_job(self, *lines):
        task = eventually(lambda: self._call("FetchTask").get("task"))["id"]
        rows = [{"time": "2026-01-01T00:00:00Z", "content": line} for line in lines]
        self._call("UpdateLog", taskId=task, rows=rows, noMore=True)
        self._call("UpdateTask", state={"id": task, "result": "RESULT_FAILURE"})

    def _call(self, method, **members):
        return requests.post(f"{self.url}/{method}", json=members, headers=self.headers, timeout=60).json()


class Proxy(FakeServer):
    """Stands between Compass and Gitea, to log requests and to inject the faults of `tests.fakes.faults`."""

    def __init__(self, site):
        super().__init__()
        self.site = site

    def handle(self, request):
        headers = {name: request.headers[name] for name in ("Authorization", "Content-Type")}
        sent = {"params": request.query, "data": request.body, "headers": headers, "allow_redirects": False}
        reply = requests.request(request.method, self.site.url + request.path, **sent, timeout=60)
        kept = {name: value for name, value in reply.headers.items() if name != "Transfer-Encoding"}
        return Reply(reply.status_code, reply.content, kept)
