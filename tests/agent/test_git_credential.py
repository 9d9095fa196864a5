"""`connect --git` with real git, a real server and the fake GitHub."""

import shutil

import pytest

from tests.agent.loopback import Response
from tests.fakes.github import git as hosting
from tests.forge.factories import connect, grant

ROUTE = "forge/git-credentials"


@pytest.fixture(autouse=True)
def persons_own_credentials(machine, github):
    machine.git("config", "--global", "credential.helper", "store")
    logins = f"{github.url.replace('://', '://ada:personal@')}\nhttps://ada:personal@gitlab.com\n"
    return machine.save(".git-credentials", logins)


@pytest.fixture
def remote(machine, repo, user):
    """The project's `origin`, on the fake GitHub, where the user may write."""
    grant(user, "acme/api", "write")
    url = hosting.host(repo, machine.root / "hosted.git")
    machine.git("remote", "set-url", "origin", url)
    return url


@pytest.fixture
def fill(machine, remote):
    def fill(url=remote, **options):
        return machine.shell("git credential fill", stdin=f"url={url}\n\n", check=False, **options)

    return fill


def git_settings(machine):
    return {path: path.read_text() for path in (machine.project / ".git").rglob("config*")}


@pytest.mark.parametrize("origin", ["{url}", "git@127.0.0.1:acme/api.git", "ssh://git@127.0.0.1/acme/api.git"])
def test_with_an_enrolment_key_git_pushes_with_compasss_token(machine, server, enrolment_key, remote, origin):
    machine.git("remote", "set-url", "origin", origin.format(url=remote))

    report = machine.connect("codex", server.url, enrolment_key, "--git")

    assert "bypass" not in report
    machine.shell("git push origin main", env={"GIT_SSH_COMMAND": "false"})  # The fake takes only the App's tokens.
    assert machine.git("branch", cwd=machine.root / "hosted.git").stdout == "* main\n"


def test_nothing_stores_the_token(machine, server, agent, fill, persons_own_credentials):
    machine.connect("codex", server.url, agent.token, "--git")

    filled = fill().stdout
    machine.git("credential", "approve", stdin=filled)

    assert "username=x-access-token\npassword=ghs_" in filled
    assert "ghs_" not in persons_own_credentials.read_text()


def test_on_a_miss_or_without_the_helper_git_does_not_fall_back_to_the_person(machine, server, agent, remote, fill):
    machine.connect("codex", server.url, agent.token, "--git")
    editor = {"GIT_ASKPASS": "/bin/echo"}

    refused = fill(remote.replace("api", "secrets"), env=editor)
    shutil.rmtree(machine.home / ".compass-agent")

    assert "not_found" in refused.stderr
    assert [(done.returncode, done.stdout) for done in (refused, fill(env=editor))] == [(128, "")] * 2


def test_other_worktrees_and_other_hosts_keep_the_persons_credentials(machine, server, enrolment_key, fill):
    locks = machine.worktree("locks")
    machine.connect("codex", server.url, enrolment_key, "--git", cwd=locks)

    assert "password=ghs_" in fill(cwd=locks).stdout
    assert "password=personal" in fill().stdout
    assert "password=personal" in fill("https://gitlab.com/acme/api.git", cwd=locks).stdout
    assert "Git     uses your own credentials here" in machine.run("status").stdout


def test_a_bare_clones_worktrees_go_on_working(machine, server, enrolment_key, fill):
    bare, tree = machine.root / "bare.git", machine.root / "tree"
    machine.git("clone", "--bare", machine.project, bare)
    machine.git("worktree", "add", tree, cwd=bare)
    before = sorted(machine.git("config", "--list", cwd=bare).stdout.split())

    machine.connect("codex", server.url, enrolment_key, "--git", cwd=tree)

    assert "password=ghs_" in fill(cwd=tree).stdout
    answers = [machine.git("rev-parse", "--is-bare-repository", cwd=folder).stdout for folder in (tree, bare)]
    assert answers == ["false\n", "true\n"]
    machine.run("disconnect", "codex", cwd=tree)
    assert sorted(machine.git("config", "--list", cwd=bare).stdout.split()) == before


def test_any_other_request_mints_and_prints_nothing(machine, relay, agent, remote, github):
    machine.connect("codex", relay.url, agent.token)
    host = github.url.removeprefix("http://")
    request = f"protocol=http\nhost={host}\npath=acme/api.git\n\n"

    for command, stdin, status in [
        ("get", request.replace(host, "127.0.0.1"), 0),
        ("get", request.replace("http", "https"), 0),
        ("get", request.replace("127.0.0.1", "127.0.0.1.example.org"), 0),
        ("get", f"protocol=http\nhost={host}\n", 0),
        ("store", request, 0),
        ("erase", request, 0),
        ("fetch", request, 2),
    ]:
        done = machine.shell(f"~/.compass-agent/bin/git-credential-compass {command}", stdin=stdin, check=False)
        assert (done.returncode, done.stdout) == (status, ""), (command, stdin)
    assert [request for request in relay.sent(ROUTE) if request.method == "POST"] == []


@pytest.mark.parametrize("nonsense", [{"username": "x", "password": "a\nhost=b"}, {"username": None}])
def test_nonsense_from_the_server_stops_git(machine, relay, agent, github, fill, nonsense):
    machine.connect("codex", relay.url, agent.token, "--git")
    relay.faults[ROUTE] = Response({"url": github.url, **nonsense})

    done = fill()

    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (128, "", False)


@pytest.mark.parametrize("by_key", [True, False])
def test_submodules_are_covered_and_disconnect_restores_gits_settings(
    machine, server, enrolment_key, agent, fill, by_key
):
    machine.git("-c", "protocol.file.allow=always", "submodule", "add", machine.repository("lib"), "lib")
    machine.git("add", machine.repository("api/added-by-accident"))
    before, token = git_settings(machine), enrolment_key if by_key else agent.token
    machine.connect("codex", server.url, token, "--git")

    assert "password=ghs_" in fill(cwd=machine.project / "lib").stdout
    assert "Nothing needed changing." in machine.connect("codex", server.url, token, "--git")
    machine.worktree("copies-the-settings")
    machine.run("disconnect", "codex")

    assert git_settings(machine) == before


def test_disconnect_keeps_the_settings_that_a_worktree_has_gained_since(machine, server, agent, remote, github):
    machine.connect("codex", server.url, agent.token, "--git")
    machine.git("config", "--worktree", "--add", f"url.{github.url}/.insteadOf", "gh:")

    machine.run("disconnect", "codex")

    assert machine.git("config", "--worktree", "--list").stdout == f"url.{github.url}/.insteadof=gh:\n"


def test_connect_and_status_name_a_bypass_even_with_the_server_down(machine, relay, agent, remote):
    machine.save(".netrc", "machine 127.0.0.1 login ada password personal\n")

    assert "  ~/.netrc has a login for 127.0.0.1" in machine.connect("codex", relay.url, agent.token, "--git")
    relay.stop()
    assert "Bypass  ~/.netrc has a login for 127.0.0.1" in machine.run("status").stdout


def test_connect_refuses_without_an_app(machine, server, tenant, github, enrolment_key):
    connect(tenant, "github", api_url=github.url, secret=github.token)
    before = machine.settings(), git_settings(machine)

    done = machine.run("connect", "codex", "--url", server.url, "--token", enrolment_key, "--git")

    assert (done.returncode, "need a GitHub App" in done.stderr) == (1, True)
    assert (machine.settings(), git_settings(machine)) == before
