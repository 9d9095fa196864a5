"""A real server, real git, and an agent that holds nothing but its Compass token."""

import re
from concurrent.futures import ThreadPoolExecutor

from tests.fakes import faults
from tests.fakes.github import git
from tests.forge.factories import grant
from tests.support.clients import eventually


def test_an_agent_takes_a_change_from_push_to_stale_approval_under_two_owners(
    server, github, repo, log_storage, machine, agent, tools, api
):
    grant(agent, "acme/api", "write"), grant(agent, "globex/*", "write")
    machine.connect("codex", server.url, agent.token, "--git")
    call = tools(agent, server.url).call
    for each in (repo, github.add_repo("globex/web")):
        name, remote = each.full_name, git.host(each, machine.folder(each.owner.login))
        machine.git("push", remote, "HEAD:refs/heads/fix")
        call("forge_create_pull_request", repo=name, title="Fix", head="fix", body="First try")
        (pr,) = each.pull_requests
        assert pr.head_sha == machine.git("rev-parse", "HEAD").stdout.strip()
        on_board = {entry["ref"]: entry for entry in api(agent, server.url).get("boards/me")["refs"]}
        assert (on_board[pr.ref]["owned"], on_board[pr.ref]["gate"]) == (True, "draft")

        log_storage.write(pr.check("lint", "failure"), b"\x1b[31mapp.py:1: unused import\x1b[0m\n")
        thread, seen = pr.add_thread(), call("forge_get_pull_request", ref=pr.ref)
        run_id, thread_id = re.search(r"check_run_id=(\d+)", seen)[1], re.search(r'<thread \w+ id="(.+?)"', seen)[1]
        assert "\napp.py:1: unused import\n" in call("forge_get_check_log", repo=name, check_run_id=int(run_id))
        call("forge_reply_to_thread", ref=pr.ref, thread_id=thread_id, body="It is faster.", resolve=True)
        call("forge_update_pull_request", ref=pr.ref, body="Second try", ready=True)
        assert (thread.resolved, len(thread.comments), pr.draft, pr.body[-10:]) == (True, 2, False, "Second try")

        pr.review("ann")
        assert 'approval_coverage="covered"' in call("forge_get_pull_request", ref=pr.ref)
        machine.git("commit", "--allow-empty", "-m", "More")
        machine.git("push", remote, "HEAD:refs/heads/fix")
        assert 'approval_coverage="stale"' in call("forge_get_pull_request", ref=pr.ref)

    grant(agent, "globex/*", "read")
    machine.git("fetch", remote, "fix")
    assert "Write access" in machine.git("push", remote, "HEAD:refs/heads/more", check=False).stderr
    hidden = git.host(github.add_repo("acme/secrets"), machine.folder("secrets"))
    assert "acme/secrets was not found" in machine.git("fetch", hidden, check=False).stderr
    assert not [file for file in machine.root.rglob("*") if file.is_file() and b"ghs_" in file.read_bytes()]


def test_a_board_is_written_while_twenty_forge_calls_hang(server, github, repo, writer, agent, tools, api):
    pr = repo.open_pull_request()
    with ThreadPoolExecutor(20) as pool, github.inject(faults.hang(), times=None, when="Items") as hanging:
        calls = [pool.submit(tools(agent, server.url).call, "forge_get_pull_request", ref=pr.ref) for _ in range(20)]
        eventually(lambda: hanging.hits == 20)
        assert api(agent, server.url).patch("boards/me", {"tasks": [{"key": "a", "title": "A"}]})["version"] == 1
        assert not any(call.done() for call in calls)
    assert all(pr.title in call.result() for call in calls)
