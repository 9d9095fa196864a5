"""What real worktrees come to, from git to the list of overlaps."""

import os

import pytest

from compass.agent import AgentError
from compass.agent.files import report
from compass.agent.worktree import Worktree
from tests.overlaps.reports import listed

COMMIT = "git add -A; git commit -qm Work"
PUSH = "git update-ref refs/remotes/origin/main main"

pytestmark = pytest.mark.usefixtures("on_the_machine")


@pytest.fixture
def trees(machine):
    """Two worktrees of a repository whose default branch has three files."""
    machine.shell(f"for name in a b c; do seq 9 | sed s/^/$name/ > $name; done; {COMMIT}; {PUSH}")
    return machine.worktree("one"), machine.worktree("two")


@pytest.fixture
def common(api, user, agent, kit):
    def look(*folders):
        for each, folder in zip((agent, kit), folders, strict=True):
            api(each).put("me/changed-files", body(folder))
        return [path for _, _, paths in listed(api(user)) for path in paths]

    return look


def body(folder):
    return report.build(Worktree.at(folder))[0]


def paths(folder):
    return sorted(file["path"] for file in body(folder)["files"])


def test_committed_staged_unstaged_untracked_and_deleted_files_count_and_a_rename_by_both_names(machine, trees):
    script = f"""
        echo > committed; echo > undone; echo ignored > .gitignore; git mv a renamed; {COMMIT}
        git rm -q undone; {COMMIT}
        echo > staged; git add staged; echo >> b; rm c; mkdir -p new/deep; echo > new/deep/file; echo > ignored
        git worktree add -q nested
    """
    machine.shell(script, cwd=trees[0])

    assert paths(trees[0]) == [".gitignore", "a", "b", "c", "committed", "new/deep/file", "renamed", "staged"]


def test_lock_files_and_generated_files_do_not_count(machine, trees):
    locks = "uv.lock web/package-lock.json pnpm-lock.yaml go.sum bun.lockb .terraform.lock.hcl"
    attributes = r"*.pb.go linguist-generated\nweb/*.js linguist-generated=true\nweb/own.js -linguist-generated\n"
    script = f"mkdir web; printf '{attributes}' > .gitattributes; touch {locks} x.pb.go web/x.js web/own.js lock.py"
    machine.shell(script, cwd=trees[0])

    assert paths(trees[0]) == [".gitattributes", "lock.py", "web/own.js"]


def test_a_stack_overlaps_only_where_both_have_gone_on_even_after_a_rebase(machine, trees, common):
    one, two = trees
    machine.shell(f"echo one >> a; echo one >> b; {COMMIT}", cwd=one)
    machine.shell(f"git merge -q one; echo two >> a; {COMMIT}", cwd=two)
    assert common(one, two) == []

    machine.shell(f"echo main >> c; {COMMIT}; {PUSH}")
    machine.shell("git rebase -q main; echo more >> b", cwd=one)
    assert common(one, two) == []

    machine.shell("echo more >> a", cwd=one)
    assert common(one, two) == ["a"]
    machine.shell(COMMIT, cwd=one)
    assert common(one, two) == ["a"]


@pytest.mark.parametrize(
    "landing", ["merge -q one", "merge -q --squash one; git commit -qm Squashed", "cherry-pick one"]
)
def test_a_branch_that_has_landed_has_changed_nothing(machine, trees, landing):
    machine.shell(f"echo one >> a; {COMMIT}", cwd=trees[0])

    machine.shell(f"echo main >> c; {COMMIT}; git {landing}; echo later >> a; {COMMIT}; {PUSH}")

    assert paths(trees[0]) == []


def test_what_came_from_the_default_branch_is_not_its_own_and_nothing_is_said_in_mid_merge(machine, trees):
    machine.shell(f"echo one >> a; {COMMIT}", cwd=trees[0])
    machine.shell(f"echo main >> b; {COMMIT}; {PUSH}")

    machine.shell("git merge -q --no-commit origin/main", cwd=trees[0])
    with pytest.raises(AgentError, match="a merge is under way"):
        paths(trees[0])
    machine.shell(COMMIT, cwd=trees[0])
    assert paths(trees[0]) == ["a"]


@pytest.mark.parametrize(
    "remote",
    [
        "git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/gone",
        "git update-ref refs/remotes/origin/old main~; git remote set-head origin old",
        "git update-ref refs/remotes/origin/main main~",
        "git branch -m main live; git update-ref -d refs/remotes/origin/main; "
        "git update-ref refs/remotes/origin/live live; git remote set-head origin live",
        "git remote remove origin",
    ],
)
def test_the_default_branch_is_found_whatever_the_remote_says(machine, trees, common, remote):
    machine.shell(remote)
    for tree in trees:
        machine.shell(f"pwd >> a; {COMMIT}", cwd=tree)

    assert (paths(trees[0]), common(*trees)) == (["a"], ["a"])


def test_commits_on_the_default_branch_count_until_pushed_but_not_against_a_branch_that_has_them(
    machine, trees, common
):
    machine.shell(f"echo main >> a; echo main >> b; {COMMIT}")
    machine.shell(f"git merge -q main; echo one >> a; {COMMIT}", cwd=trees[0])
    machine.shell("echo two >> b", cwd=trees[1])

    assert (common(machine.project, trees[0]), common(machine.project, trees[1])) == ([], ["b"])


def test_clones_of_a_repository_on_no_host_overlap_and_another_repository_does_not(api, user, machine, trees, common):
    machine.shell("git clone -q . ../x; git clone -q . ../y; git init -q ../z; for d in x y z; do echo > ../$d/a; done")
    x, y, z = (machine.root / name for name in "xyz")

    assert common(x, z) == []
    assert common(x, y) == ["a"]
    assert api(user).get("overlaps")["results"][0]["repo"] is None


def test_a_shallow_clone_that_lacks_the_default_branch_sends_what_is_not_pushed_and_says_so(machine, trees):
    machine.shell(f"echo one >> a; {COMMIT}; git clone -q --depth 1 -b one file://$PWD ../shallow", cwd=trees[0])
    machine.shell(f"echo >> b; {COMMIT}; echo >> c", cwd=(shallow := machine.root / "shallow"))
    machine.git("update-ref", "--no-deref", "-d", "refs/remotes/origin/HEAD", cwd=shallow)

    assert paths(shallow) == ["b", "c"]
    assert "--unshallow" in report.build(Worktree.at(shallow))[1][0]


def test_two_agents_in_one_folder_do_not_overlap_but_in_a_copy_of_it_they_do(machine, trees, common):
    machine.shell("echo >> a")
    assert common(machine.project, machine.project) == []

    machine.shell("cp -r . ../copy")
    assert common(machine.project, machine.root / "copy") == ["a"]


def test_odd_names_match_however_they_are_spelt_and_whatever_git_is_set_to(machine, trees, common):
    names = [" spaced ", '"quoted"', "-n", ":100644", "new\nline", "\x1b[31m", os.fsdecode(b"latin\xe9"), "日本"]
    for tree, accented in zip(trees, ("caf\u00e9", "cafe\u0301"), strict=True):
        for name in (*names, accented):
            (tree / name).write_text(tree.name)
    settings = "status.showUntrackedFiles=no diff.renames=copies color.ui=always log.showSignature=true"
    machine.shell(f"{COMMIT}; for each in {settings}; do git config ${{each%=*}} ${{each#*=}}; done", cwd=trees[0])

    expected = [" spaced ", '"quoted"', "-n", ":100644", r"\x1b[31m", "café", r"latin\xe9", r"new\x0aline", "日本"]
    assert common(*trees) == expected


@pytest.mark.parametrize(("stem", "at_least"), [("", 2000), ("日" * 80, 1000)])
def test_no_more_is_sent_than_the_server_takes_and_tracked_files_go_first(api, agent, machine, trees, stem, at_least):
    for number in range(2100):
        (trees[0] / f"{number}{stem}").touch()
    machine.shell("echo >> c", cwd=trees[0])

    sent, (caveat,) = report.build(Worktree.at(trees[0]))

    count = api(agent).put("me/changed-files", sent)["path_count"]
    assert (sent["files"][0]["path"], at_least <= count <= 2000) == ("c", True)
    assert caveat.startswith(f"{2101 - count} more are over the limits")
