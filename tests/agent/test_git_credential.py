import subprocess

import pytest

from tests.agent.loopback import Response
from tests.agent.stand_in import KEY, TOKEN, error

ROUTE = "forge/git-credentials"
REQUEST = "protocol=https\nhost=github.com\npath=acme/api.git\n\n"


@pytest.fixture(autouse=True)
def github_app(stand_in):
    def credentials(request):
        if request.method == "GET":
            return Response({"url": "https://github.com"})
        if request.body["path"] != "acme/api.git":
            return error(403, "permission_denied", "@mira has no grant on that repository.")
        return Response({"username": "x-access-token", "password": "minted", "expires_at": "2030-01-01T00:00:00Z"})

    stand_in.routes[ROUTE] = credentials


@pytest.fixture(autouse=True)
def persons_own_credentials(machine):
    machine.git("config", "--global", "credential.helper", "store")
    return machine.save(".git-credentials", "https://ada:personal@github.com\nhttps://ada:personal@gitlab.com\n")


def fill(machine, request=REQUEST, **options):
    return machine.git("credential", "fill", stdin=request, check=False, **options)


def helper(machine, command, request):
    program = machine.installed.with_name("git-credential-compass")
    options = {"cwd": machine.project, "env": machine.env, "capture_output": True, "text": True}
    return subprocess.run([program, command], input=request, **options)


def git_settings(machine):
    return {path: path.read_text() for path in (machine.project / ".git").rglob("config*")}


def test_git_gets_a_token_for_the_one_repository_and_nothing_stores_it(machine, stand_in, persons_own_credentials):
    machine.connect("codex", stand_in.url, TOKEN, "--git")

    filled = fill(machine).stdout
    machine.git("credential", "approve", stdin=filled)

    assert "username=x-access-token\npassword=minted\n" in filled
    assert stand_in.sent(ROUTE)[-1].body == {"protocol": "https", "host": "github.com", "path": "acme/api.git"}
    assert "minted" not in persons_own_credentials.read_text()


def test_on_a_miss_git_does_not_fall_back_to_the_person(machine, stand_in):
    machine.connect("codex", stand_in.url, TOKEN, "--git")

    done = fill(machine, REQUEST.replace("api", "secrets"))

    assert (done.returncode, done.stdout) == (128, "")
    assert "has no grant" in done.stderr


def test_other_worktrees_and_other_hosts_keep_the_persons_credentials(machine, stand_in):
    locks = machine.worktree("locks")
    machine.connect("codex", stand_in.url, KEY, "--git", cwd=locks)

    assert "password=minted" in fill(machine, cwd=locks).stdout
    assert "password=personal" in fill(machine).stdout
    assert "password=personal" in fill(machine, REQUEST.replace("github", "gitlab"), cwd=locks).stdout


def test_a_bare_clones_worktrees_go_on_working(machine, stand_in):
    machine.git("clone", "--bare", machine.project, machine.root / "bare.git")
    machine.git("worktree", "add", "../tree", cwd=machine.root / "bare.git")

    machine.connect("codex", stand_in.url, KEY, "--git", cwd=machine.root / "tree")

    assert "password=minted" in fill(machine, cwd=machine.root / "tree").stdout
    answers = [
        machine.git("rev-parse", "--is-bare-repository", cwd=machine.root / name) for name in ("tree", "bare.git")
    ]
    assert [answer.stdout for answer in answers] == ["false\n", "true\n"]


@pytest.mark.parametrize(
    ("command", "request_", "status"),
    [
        ("get", REQUEST.replace("github.com", "github.com:8443"), 0),
        ("get", REQUEST.replace("https", "http"), 0),
        ("get", REQUEST.replace("github.com", "github.com.example.org"), 0),
        ("get", "protocol=https\nhost=github.com\n", 0),
        ("store", REQUEST, 0),
        ("erase", REQUEST, 0),
        ("fetch", REQUEST, 2),
    ],
)
def test_anything_else_mints_and_prints_nothing(machine, stand_in, command, request_, status):
    machine.connect("codex", stand_in.url, TOKEN)

    done = helper(machine, command, request_)

    assert (done.returncode, done.stdout) == (status, "")
    assert [request for request in stand_in.sent(ROUTE) if request.method == "POST"] == []


def test_a_password_cannot_add_lines_to_the_answer(machine, stand_in):
    machine.connect("codex", stand_in.url, TOKEN)
    stand_in.routes[ROUTE] = Response({"url": "https://github.com", "username": "x", "password": "a\nhost=b"})

    assert helper(machine, "get", REQUEST).stdout == "quit=1\n"


@pytest.mark.parametrize("token", [KEY, TOKEN])
def test_connect_repeats_and_disconnect_restores_gits_settings(machine, stand_in, token):
    before = git_settings(machine)
    machine.connect("codex", stand_in.url, token, "--git")

    assert "Nothing needed changing." in machine.connect("codex", stand_in.url, token, "--git")
    machine.worktree("copies-the-settings")
    machine.run("disconnect", "codex")

    assert git_settings(machine) == before


def test_connect_refuses_without_an_app(machine, stand_in):
    stand_in.routes[ROUTE] = error(422, "failed_precondition", "This tenant has no GitHub App.")
    before = machine.settings(), git_settings(machine)

    done = machine.run("connect", "codex", "--url", stand_in.url, "--token", TOKEN, "--git")

    assert (done.returncode, "has no GitHub App" in done.stderr) == (1, True)
    assert (machine.settings(), git_settings(machine)) == before
