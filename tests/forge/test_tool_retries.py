"""A write exists once, wherever its first attempt broke off."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx2
import psutil
import pytest
from django.utils import timezone

from forge import tasks
from forge.models import AuditEntry, Intent, Issue, PullRequest
from tests.fakes import faults
from tests.fakes.github.rest.comment_routes import add_comment, comments
from tests.forge.steps import let_it_settle
from tests.forge.tool_calls import over_rest
from tests.support.clients import eventually
from tests.support.server import Server
from tests.support.tasks import run

KINDS = ["issue", "pull request", "comment", "review", "reply", "Linear issue", "Linear comment"]
REPEAT = "This repeats an earlier call"


class Write:
    def __init__(self, kind, repo, team):
        pr, ticket = repo.open_pull_request(), team.create_issue()
        thread, _ = pr.add_thread(), repo.branch("fix")
        new, on_pr = {"repo": "acme/api", "title": "New"}, {"ref": pr.ref}
        self.tool, arguments, self._made = {
            "issue": ("forge_create_issue", new, lambda: repo.issues),
            "pull request": ("forge_create_pull_request", new | {"head": "fix"}, lambda: repo.pull_requests[1:]),
            "comment": ("forge_comment", on_pr, lambda: comments(pr)),
            "review": ("forge_submit_review", on_pr | {"verdict": "comment"}, lambda: pr.reviews[1:]),
            "reply": ("forge_reply_to_thread", on_pr | {"thread_id": thread.node_id}, lambda: thread.comments[1:]),
            "Linear issue": ("forge_create_issue", new | {"repo": "ENG"}, lambda: team.fake.issues[1:]),
            "Linear comment": ("forge_comment", {"ref": "ENG-1"}, lambda: ticket.comments),
        }[kind]
        self.arguments = arguments | {"body": f"The {kind} itself"}
        self.fake = team.fake if "Linear" in kind else repo.fake
        self.rows = int("create" in self.tool)

    def carries_it(self, request):
        return self.arguments["body"].encode() in request.body

    def count(self):
        return len(self._made())


def owned_by(agent):
    return Issue.objects.filter(owner=agent).count() + PullRequest.objects.filter(owner=agent).count()


@pytest.fixture(params=KINDS)
def write(request, repo, team):
    return Write(request.param, repo, team)


def lose_reply_and_go_dark(write):
    """The write lands, and neither its answer nor the look for it comes back."""
    write.fake.inject(faults.lose_reply(), when=write.carries_it)
    write.fake.inject(faults.status(502), times=None, when=lambda request: write.count() > 0)


def test_a_lost_reply_is_made_good_at_once_and_a_repeat_says_so(write, writer, agent):
    write.fake.inject(faults.lose_reply(), when=write.carries_it)
    first = writer.call(write.tool, **write.arguments)
    again = writer.call(write.tool, **write.arguments)
    assert again == f"{REPEAT}, so nothing was posted again. {first}"
    assert (write.count(), owned_by(agent)) == (1, write.rows)


def test_a_retry_looks_before_it_sends(write, writer, agent):
    write.fake.inject(faults.drop(), when=write.carries_it)
    assert writer.refused(write.tool, **write.arguments).startswith("unavailable")
    assert write.count() == 0
    let_it_settle(), lose_reply_and_go_dark(write)
    assert "safe to send the same call again" in writer.refused(write.tool, **write.arguments)
    let_it_settle(), write.fake.heal()
    assert writer.call(write.tool, **write.arguments).startswith(REPEAT)
    assert (write.count(), owned_by(agent), write.fake.log.count(write.carries_it)) == (1, write.rows, 2)


@pytest.mark.parametrize("write", ["issue", "pull request", "Linear issue"], indirect=True)
def test_the_owner_is_recorded_even_if_the_agent_never_retries(tenant, write, writer, agent):
    lose_reply_and_go_dark(write)
    writer.refused(write.tool, **write.arguments)
    let_it_settle(), run(tasks.record_lost_owners, tenant.pk)
    assert owned_by(agent) == 0
    write.fake.heal(), run(tasks.record_lost_owners, tenant.pk)
    assert owned_by(agent) == 1
    write.fake.log.clear(), run(tasks.record_lost_owners, tenant.pk)
    assert len(write.fake.log) == 0


@pytest.mark.slow
def test_writes_exist_once_after_the_server_is_killed_in_mid_call(github, team, repo, writer, agent, tools):
    kinds = {kind: Write(kind, repo, team) for kind in ("pull request", "comment", "review")}
    server = Server(os.environ["COMPASS_HOME"], "--only", "web").start()
    try:
        with ThreadPoolExecutor() as pool:
            held = [github.inject(faults.stale(), when=write.carries_it) for write in kinds.values()]
            calls = [pool.submit(tools(agent, server.url).call, each.tool, **each.arguments) for each in kinds.values()]
            eventually(lambda: all(injection.reached.is_set() for injection in held))
            children = psutil.Process(server.process.pid).children(recursive=True)
            for process in [server.process, *children]:
                process.kill()
            assert all(isinstance(call.exception(), httpx2.TransportError) for call in calls)
    finally:
        server.stop()
    github.heal()
    assert (owned_by(agent), AuditEntry.objects.filter(outcome="unfinished").count()) == (0, 3)
    for write in kinds.values():
        assert writer.call(write.tool, **write.arguments).startswith(REPEAT)
        assert github.log.count(write.carries_it) == 1
    assert owned_by(agent) == 1


@pytest.mark.parametrize("write", ["comment"], indirect=True)
def test_a_retry_does_not_overtake_an_attempt_that_is_on_its_way(write, writer):
    with ThreadPoolExecutor() as pool, write.fake.inject(faults.hang(), when=write.carries_it) as hanging:
        first = pool.submit(writer.call, write.tool, **write.arguments)
        assert hanging.reached.wait(20)
        assert "may still be on its way" in writer.refused(write.tool, **write.arguments)
    assert first.result().startswith("Commented")
    assert write.count() == 1


@pytest.mark.slow
@pytest.mark.parametrize("write", ["comment"], indirect=True)
def test_a_write_that_lands_after_its_error_page_is_not_sent_again(write, writer):
    behind_the_proxy = []
    write.fake.inject(lambda call: behind_the_proxy.append(call) or faults.status(504)(call), when=write.carries_it)
    assert writer.refused(write.tool, **write.arguments).startswith("unavailable")
    write.fake.inject(faults.after(lambda: threading.Timer(0.3, behind_the_proxy[0].answer).start()), when="Subject")
    assert writer.call(write.tool, **write.arguments).startswith(REPEAT)
    assert write.count() == 1


def test_a_refused_write_leaves_its_key_free(repo, writer, agent, api):
    def create(**fields):
        new = {"repo": "acme/api", "title": "New", "head": "fix"} | fields
        return over_rest(api(agent), "forge_create_pull_request", new, headers={"Idempotency-Key": "k"}).status_code

    repo.branch("fix")
    assert [create(head="typo"), create(body="x" * 65_500), create(), create(title="Other")] == [422, 400, 201, 409]


def test_someone_elses_copy_of_the_marker_is_not_adopted(github, repo, writer, agent):
    issue = repo.open_issue()
    calls = {"forge_create_issue": {"repo": "acme/api", "title": "New"}, "forge_comment": {"ref": issue.ref}}
    for tool, arguments in calls.items():
        github.inject(faults.drop(), when=lambda request: b"Mine" in request.body)
        writer.refused(tool, **arguments, body="Mine")
        copy = github.log.requests(lambda request: b"Mine" in request.body)[-1].json["body"]
        theirs, _, _ = repo.open_issue(body=copy), add_comment(issue, copy), let_it_settle()
        assert not writer.call(tool, **arguments, body="Mine").startswith(REPEAT)
        assert not Issue.objects.filter(number=theirs.number, owner=agent).exists()


@pytest.mark.parametrize("write", ["comment"], indirect=True)
def test_what_counts_as_a_repeat(write, writer, agent, api):
    writer.call(write.tool, call_id="a", **write.arguments)
    assert writer.call(write.tool, call_id="b", **write.arguments | {"ref": " ACME/api#01"}).startswith(REPEAT)
    Intent.objects.update(finished_at=timezone.now() - timedelta(minutes=11))
    assert writer.call(write.tool, call_id="b", **write.arguments).startswith(REPEAT)
    assert not writer.call(write.tool, call_id="c", **write.arguments).startswith(REPEAT)

    def post(**changed):
        return over_rest(api(agent), write.tool, write.arguments | changed, headers={"Idempotency-Key": "k"}).json()

    assert (post()["repeat"], post()["repeat"], post(body="Other")["code"]) == (False, True, "conflict")
    assert write.count() == 3
