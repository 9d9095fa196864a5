"""Which repository and branch a hook reports, with real git, and which pull requests that puts on the board."""

import os

import pytest

from compass.agent import branch_cache
from compass.agent.git import Git
from tests.forge.factories import grant, pull_request

# `push` stands for `git push` to a host that no test can reach: it leaves what a push leaves.
PRELUDE = """
commit() { git commit -q --allow-empty -m "Work on $(git branch --show-current)"; }
push() { git update-ref "refs/remotes/$1/$2" HEAD; }
"""
CLONE = """
git remote add fork https://github.com/ada/api.git
push origin main
git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main
git switch -qc theirs; commit; push origin ann/fix-login; git switch -q main; git branch -qD theirs
"""
TRACK = "git switch -qc worktree-7 origin/ann/fix-login"


@pytest.fixture
def do(machine):
    machine.shell(PRELUDE + CLONE)
    return lambda script: machine.shell(PRELUDE + script)


@pytest.fixture
def reported(machine, on_the_machine, monkeypatch):
    monkeypatch.setattr(branch_cache, "GIT_SECONDS", 60)  # A busy machine must not change the answer.

    def reported():
        fields = branch_cache.report_fields(machine.project)
        return [
            f"{each['host']} {each['repository']} {each['branch']}{' tracked' * each.get('tracked_only', False)}"
            for each in ([fields, *fields.get("also_pushed_to", [])] if fields else [])
        ]

    return reported


@pytest.mark.parametrize(
    ("script", "branches"),
    [
        ("", []),
        ("git switch -q --detach", []),
        ("git switch -q --orphan empty", []),
        ("git switch -qc locks; git remote remove origin; git remote remove fork", []),
        ("git switch -qc ada/Row-locks", ["acme/api ada/Row-locks"]),
        ("git switch -qc locks origin/main", ["acme/api locks"]),
        ("git switch -qc locks; push origin locks/old", ["acme/api locks"]),
        ("git switch -qc locks --track main", ["acme/api locks"]),
        ("git switch -qc locks; git remote remove origin", ["ada/api locks"]),
        ("git switch -q ann/fix-login", ["acme/api ann/fix-login"]),
        (TRACK, ["acme/api ann/fix-login tracked"]),
        (f"{TRACK}; commit", ["acme/api worktree-7"]),
        (f"{TRACK}; git branch -q ann/fix-login", ["acme/api worktree-7"]),
        (f"{TRACK}; commit; push origin ann/fix-login", ["acme/api ann/fix-login"]),
        (f"{TRACK}; commit; push origin ann/fix-login; commit", ["acme/api ann/fix-login"]),
        (f"{TRACK}; commit; git config push.default upstream", ["acme/api ann/fix-login tracked"]),
        (f"{TRACK}; push origin worktree-7", ["acme/api worktree-7"]),
        ("git switch -qc locks; git merge -q origin/ann/fix-login", ["acme/api locks"]),
        ("git switch -qc locks; git rebase -q origin/ann/fix-login", ["acme/api locks"]),
        ("git switch -qc locks; commit; push origin ada/other-name", ["acme/api ada/other-name"]),
        ("git switch -qc locks; commit; push fork locks", ["ada/api locks"]),
        ("git switch -qc locks; commit; push fork locks; push origin locks", ["acme/api locks", "ada/api locks"]),
        ("git switch -qc locks; git update-ref refs/remotes/fork/locks origin/ann/fix-login", ["acme/api locks"]),
        ("git switch -qc locks; git config --global remote.pushDefault fork", ["ada/api locks"]),
        ("git switch -qc locks; git config branch.locks.pushRemote fork", ["ada/api locks"]),
        ("git switch -qc locks; git config remote.origin.push 'refs/heads/*:refs/heads/ada/*'", ["acme/api ada/locks"]),
        (
            "git switch -qc fix; git config branch.fix.remote https://github.com/bob/api.git;"
            "git config branch.fix.merge refs/heads/fix",
            ["bob/api fix"],
        ),
    ],
)
def test_the_branches_that_hold_the_work_are_reported(do, reported, script, branches):
    do(script)

    assert reported() == [f"github.com {branch}" for branch in branches]


@pytest.mark.parametrize(
    ("script", "place"),
    [
        ("url https://ada:hunter2@GitHub.com:443/Acme/API.git/", "github.com acme/api"),
        ("url ssh://git@git.example.com:2222/acme/api", "git.example.com acme/api"),
        ("url http://git.example.com:3000/gitea/acme/api.git", "git.example.com:3000 acme/api"),
        ("url acme:api; git config --global url.https://github.com/acme/.insteadOf acme:", "github.com acme/api"),
        ("git config url.git@github.com:ada/.pushInsteadOf git@github.com:acme/", "github.com ada/api"),
        ("git config url./srv/mirror/.insteadOf git@github.com:", "github.com acme/api"),
        ("git config remote.origin.pushurl git@github.com:ada/api", "github.com ada/api"),
        ("git config remote.origin.pushurl no_push", "github.com acme/api"),
        ("git config -f ~/more remote.pushDefault fork; git config include.path ~/more", "github.com ada/api"),
        (
            "url work:acme/api; mkdir ~/.ssh; printf 'Host work\\nHostName github.com' >~/.ssh/config",
            "github.com acme/api",
        ),
        ("url /srv/acme/api.git", None),
        ("url file:///srv/acme/api.git", None),
    ],
)
def test_the_host_and_repository_are_where_git_would_push(do, reported, script, place):
    do(f'url() {{ git remote set-url origin "$1"; }}; git switch -qc locks; {script}')

    assert reported() == ([f"{place} locks"] if place else [])


def test_git_is_asked_only_after_a_change_or_a_while(machine, do, reported, monkeypatch):
    asked, settings = [], Git.settings
    monkeypatch.setattr(Git, "settings", lambda git: asked.append(git) or settings(git))
    do("git init -q --bare ~/fork.git; git config url.$HOME/fork.git.insteadOf https://github.com/ada/api.git")
    steps = [
        (f"{TRACK}; git config include.path ~/more", "acme/api ann/fix-login tracked"),
        ("commit", "acme/api worktree-7"),
        ("git push -q fork HEAD:ada/one", "ada/api ada/one"),
        ("git push -q fork :ada/one HEAD:ada/two", "ada/api ada/two"),
        ("git switch -qc locks", "acme/api locks"),
        ("git config -f ~/more remote.pushDefault fork", "ada/api locks"),
    ]
    for script, branch in steps:
        do(script)
        assert reported() == reported() == [f"github.com {branch}"]
    assert len(asked) == len(steps)

    [note] = (machine.home / ".compass-agent/notes").iterdir()
    os.utime(note, (0, 0))
    reported()
    assert len(asked) == len(steps) + 1


def test_without_git_a_hook_only_goes_without_the_branch(do, reported):
    do("git switch -qc locks")
    os.environ["PATH"] = "/nowhere"

    assert reported() == []


@pytest.fixture
def on_the_board(machine, server, api, agent, user):
    grant(user)
    machine.connect("codex", server.url, agent.token)

    def refs():
        machine.hook("codex", "PostToolUse")
        return sorted(api(agent).get("boards/me")["untracked_refs"])

    return refs


def test_a_tracked_pull_request_shows_until_the_branch_proves_to_be_new_work(do, on_the_board, tenant):
    pull_request(tenant, "acme/api#7", head_branch="ann/fix-login")
    pull_request(tenant, "acme/api#8", head_branch="worktree-7", head_repo="ada/api")

    do(TRACK)
    assert on_the_board() == ["acme/api#7"]
    do("commit; push fork worktree-7; push origin worktree-7")
    assert on_the_board() == ["acme/api#8"]


def test_a_pull_request_that_was_pushed_to_stays_on_the_board(do, on_the_board, tenant):
    pull_request(tenant, "acme/api#7", head_branch="ann/fix-login")

    for script in (TRACK, "commit; push origin ann/fix-login", "git switch -qc next origin/ann/fix-login", "commit"):
        do(script)
        assert on_the_board() == ["acme/api#7"]


def test_a_new_branch_does_not_adopt_the_pull_request_of_a_base_that_others_merge_into(do, on_the_board, tenant):
    pull_request(tenant, "acme/api#7", head_branch="develop")
    pull_request(tenant, "acme/api#8", base_branch="develop")

    do("push origin develop; git switch -qc locks origin/develop")

    assert on_the_board() == []
