from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from compass.core.tenancy import tenant_scope
from mirroring import lease, services, tasks
from mirroring.models import Mirror
from tests.asks.samples import LOCKING, answer, ask
from tests.fakes import faults
from tests.fakes.github.rest.comment_routes import add_comment
from tests.mirroring.forges import doomed_worker, sweep, when_next_due, with_worker
from tests.support.clients import eventually
from tests.support.queries import recorded_queries
from tests.support.tasks import run, run_held
from tests.support.threads import at_once


def test_an_ask_becomes_one_comment_that_later_shows_its_answer(api, tools, server, forge, user, agent):
    client, person = tools(agent, server.url), api(user, server.url)
    assert "being mirrored" in client.call("comms_post_ask", questions=[LOCKING], ref=forge.ref)
    (asked,) = eventually(lambda: [each for each in person.get("asks")["results"] if each["mirror_state"] == "done"])
    (comment,) = forge.comments
    assert "1. **Row lock** (recommended): Simple" in comment.body
    assert asked["mirror_url"].startswith(forge.issue.url)
    with ThreadPoolExecutor() as pool:
        wait = pool.submit(client.call, "comms_wait_for_answer", ask_id=asked["id"])
        answer(person, asked, "It is cheaper", options=[1])
        assert "It is cheaper" in wait.result()
    eventually(lambda: "> - Advisory lock\n>\n> It is cheaper" in comment.body)
    assert forge.comments == [comment]


@pytest.mark.slow
def test_a_worker_killed_in_mid_post_leaves_one_comment(api, tenant, on_github, on_linear, user, agent, time_machine):
    held = [forge.fake.inject(faults.stale(), when=forge.is_post) for forge in (on_github, on_linear)]
    asks = [ask(api(agent), ref=forge.ref) for forge in (on_github, on_linear)]
    with doomed_worker():
        eventually(lambda: on_github.comments and on_linear.comments, 60)
    for injection, asked in zip(held, asks, strict=True):
        injection.clear()
        answer(api(user), asked, "After the crash")
    run_held()
    assert [mirror.state for mirror in Mirror.objects.all()] == ["pending"] * 2

    time_machine.move_to(timezone.now() + lease.DURATION)
    run(tasks.deliver_what_is_due, tenant.pk)
    run_held()
    assert ["After the crash" in body for body in on_github.bodies + on_linear.bodies] == [True, True]


def test_of_workers_that_start_together_one_posts(api, tenant, forge, agent):
    mirror_id = ask(api(agent), ref=forge.ref)["mirror"]["id"]
    assert at_once(*[lambda: tasks.deliver(tenant.pk, mirror_id)] * 6) == [None] * 6
    assert forge.fake.log.count(forge.is_write) == 1


def test_a_slow_call_keeps_its_lease(api, tenant, on_github, agent, time_machine, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_EVERY", timedelta(milliseconds=20))
    mirror_id = ask(api(agent), ref=on_github.ref)["mirror"]["id"]
    with ThreadPoolExecutor() as pool, on_github.fake.inject(faults.hang(), when=on_github.is_post) as slow:
        pool.submit(run, tasks.deliver, tenant.pk, mirror_id)
        assert slow.reached.wait(20)
        time_machine.move_to(timezone.now() + timedelta(minutes=5))
        eventually(lambda: Mirror.objects.get().leased_until > timezone.now())
    assert (Mirror.objects.get().state, Mirror.objects.get().due_at) == ("done", None)


def test_retries_grow_then_fail_and_a_rate_limit_uses_no_attempt(api, tenant, forge, agent, time_machine):
    time_machine.move_to(timezone.now().replace(microsecond=0))
    forge.fake.inject(forge.rate_limit(300))
    forge.fake.inject(faults.status(503), times=None)
    ask(api(agent), ref=forge.ref)
    seen = []
    for _ in range(6):
        mirror = when_next_due(tenant, time_machine)
        seen.append((mirror.state, (mirror.due_at - timezone.now()).total_seconds()))
    assert [state for state, _ in seen] == ["pending"] * 4 + ["failed"] * 2
    assert [delay for _, delay in seen] == pytest.approx([300, 1, 4, 16, 60, 300], abs=2)
    assert "HTTP 503" in api(agent).get(f"mirrors/{mirror.pk}")["error"]


@pytest.mark.parametrize("by", ["board write", "retry", "sweep"])
def test_a_failed_mirror_is_driven_again(api, tenant, on_linear, user, agent, time_machine, by):
    with tenant_scope(tenant.pk), recorded_queries() as queries:
        services.drive_failed(agent)
    assert len(queries) == 1
    on_linear.fake.inject(faults.status(503), times=4)
    ask(api(agent), ref=on_linear.ref)
    mirror = [when_next_due(tenant, time_machine) for _ in range(4)][-1]
    assert (mirror.state, sweep(tenant).state) == ("failed", "failed")
    if by == "board write":
        with tenant_scope(tenant.pk):
            services.drive_failed(agent)
    elif by == "retry":
        assert api(user).post(f"mirrors/{mirror.pk}/retry")["state"] == "pending"
    else:
        when_next_due(tenant, time_machine)
    run_held()
    assert (Mirror.objects.get().state, len(on_linear.comments)) == ("done", 1)


def test_only_our_own_marked_comment_is_adopted_and_only_after_a_whole_scan(
    api, tenant, on_github, agent, time_machine
):
    github, issue = on_github.fake, on_github.issue
    ask(api(agent), ref=on_github.ref)
    marker = Mirror.objects.get().marker
    others = [add_comment(issue, f"Copied\n{marker}") for _ in range(100)]
    others.append(add_comment(issue, f"{marker} is no last line", f"{github.app.slug}[bot]"))
    github.inject(faults.lose_reply(), when=on_github.is_post)
    sweep(tenant)
    github.log.clear()
    mirror = when_next_due(tenant, time_machine)
    assert (len(github.log), mirror.due_at - mirror.first_sent_at) == (0, timedelta(minutes=2))

    github.inject(faults.status(502), when=lambda request: "page" in request.query)
    assert when_next_due(tenant, time_machine).state == "pending"
    mirror = when_next_due(tenant, time_machine)
    assert (mirror.state, mirror.comment_id) == ("done", str(on_github.comments[-1].id))
    assert when_next_due(tenant, time_machine).due_at is None
    assert (on_github.comments[:-1], github.log.count(on_github.is_post)) == (others, 0)


def test_a_deleted_comment_comes_back_only_on_request(api, tenant, forge, user, agent):
    asked = ask(api(agent), ref=forge.ref)
    sweep(tenant)
    forge.comments.clear()
    answer(api(user), asked)
    mirror = sweep(tenant)
    assert (mirror.state, mirror.url, forge.comments) == ("refused", "", [])
    assert "deleted" in api(user).refused("POST", f"mirrors/{mirror.pk}/retry")["detail"]
    for _ in range(2):
        again = with_worker(lambda: api(user).post("mirrors", {"ref": forge.ref, "ask_id": asked["id"]}))
        assert (again["state"], "Go ahead" in forge.comments.pop().body, forge.comments) == ("done", True, [])


def test_a_permanent_error_is_refused_and_not_sent_again(api, tenant, on_github, agent):
    on_github.place.archive()
    ask(api(agent), ref=on_github.ref)
    mirror = sweep(tenant)
    assert (mirror.state, mirror.due_at, "archived" in mirror.error) == ("refused", None, True)


def test_an_archived_linear_issue_is_not_taken_for_a_deleted_comment(api, tenant, on_linear, user, agent):
    asked = ask(api(agent), ref=on_linear.ref)
    sweep(tenant)
    on_linear.issue.archive()
    answer(api(user), asked)
    assert sweep(tenant).state == "refused"
    on_linear.issue.restore()
    with_worker(lambda: api(user).post("mirrors", {"ref": on_linear.ref, "ask_id": asked["id"]}))
    assert ["Go ahead" in body for body in on_linear.bodies] == [True]


def test_a_withdrawal_edits_the_comment_and_refreshes_the_board(api, open_socket, forge, user, agent):
    asked = ask(api(agent), ref=forge.ref)
    eventually(lambda: Mirror.objects.get().state == "done")
    with forge.fake.inject(faults.hang(), when=forge.is_edit) as edit:
        api(agent).post(f"asks/{asked['id']}/withdraw")
        assert edit.reached.wait(20)
        socket = open_socket(user)
    socket.until("board_refreshed", agent="mira")
    assert ["**withdrawn**" in body for body in forge.bodies] == [True]
