"""What the server makes of the paths that agents send."""

import random
from datetime import timedelta
from itertools import combinations

import pytest
from django.db import connection
from django.utils import timezone

from boards.models import ChangedPath
from boards.overlaps import files
from boards.overlaps.schemas import ChangedFiles
from boards.tasks import settle_overlaps
from compass.core.tenancy import tenant_scope
from tests.factories import AgentFactory, UserFactory
from tests.forge.factories import grant, pull_request, subscribe
from tests.overlaps.reports import claim, committed, listed, share
from tests.support.notices import told
from tests.support.queries import recorded_queries
from tests.support.tasks import run

HEAD = "ab" * 20


def test_both_agents_are_told_once_of_the_other_its_task_and_a_few_paths(api, user, agent, kit):
    paths = [f"src/{number:02}.py" for number in range(30)]
    claim(api(agent))
    share(api(agent), "mine.py", *paths)
    share(api(kit), *paths, repo="acme/web")
    assert listed(api(user)) == []

    share(api(kit), "theirs.py", *paths, repo="Acme/API")

    (row,) = api(user).get("overlaps")["results"]
    assert (row["ref"], row["repo"], row["paths"], row["path_count"]) == (None, "acme/api", paths[:20], 30)
    news = told(kit)
    assert news.headline == "@mira has changed files in acme/api that you have changed too (expect conflicts)"
    assert '@mira; active task "Store"; paths "src/00.py", ' in news.text
    assert '"src/04.py" and 25 more' in news.text
    assert "@kit has changed" in told(agent).headline

    for now in (paths[15:], [], ["mine.py"]):
        share(api(kit), *now)
        assert listed(api(user)) == ([("kit", "mira", now)] if now else [])
    assert (told(agent).headline, told(kit).headline) == ("", "")


@pytest.mark.slow
def test_any_series_of_reports_gives_what_comparing_every_pair_would(api, user):
    chance, now = random.Random(5), {}
    clients = {handle: api(AgentFactory(owner=user, handle=handle)) for handle in "abcd"}

    def is_its_own(file, other):
        return file["uncommitted"] or file["commits"][0] not in other["commits"]

    for _ in range(40):
        handle = chance.choice("abcd")
        folder, mine = now.get(handle, (handle * 8, {}))
        mine = {path: file for path, file in mine.items() if chance.random() < chance.choice([0.3, 1, 1])}
        for path in map(str, chance.sample(range(60), chance.choice([0, 2, 50]))):
            commits = chance.sample("xyz", chance.randint(1, 2))
            mine[path] = committed(path, *commits) | {"uncommitted": chance.random() < 0.5}
        now[handle] = (chance.choice([folder] * 6 + ["e" * 8, handle * 8]), mine)
        share(clients[handle], *mine.values(), worktree=now[handle][0])

        expected = {}
        for (one, (here, ours)), (other, (there, theirs)) in combinations(sorted(now.items()), 2):
            both = ours.keys() & theirs.keys() if here != there else ()
            if common := {p for p in both if is_its_own(ours[p], theirs[p]) and is_its_own(theirs[p], ours[p])}:
                expected[one, other] = common
        rows = {tuple(row["agents"]): row for row in api(user).get("overlaps")["results"]}
        assert {pair: row["path_count"] for pair, row in rows.items()} == {k: len(v) for k, v in expected.items()}
        for pair, row in rows.items():
            assert len(expected[pair] & set(row["paths"])) == len(row["paths"]) == min(20, row["path_count"])


def test_paths_in_a_subscribed_repository_need_the_readers_own_grant(api, visitor, tenant, user, agent, kit):
    subscribe(tenant, "acme/api")
    teammate = UserFactory(tenant=tenant, handle="sam")
    api(user).put("me/teammates", {"users": ["sam"]})
    grant(agent)

    assert [share(api(each), "secret.py")["granted"] for each in (agent, kit)] == [True, False]

    assert [bool(listed(api(each))) for each in (agent, kit, user, teammate)] == [True, False, False, False]
    assert (bool(told(agent).text), bool(told(kit).text)) == (True, False)
    assert not any("overlap" in visitor(teammate).get(path).text for path in ("/fleet", "/agents/mira"))
    grant(user)
    run(settle_overlaps, tenant.pk)
    assert "secret.py" in told(kit).text
    assert (bool(listed(api(user))), listed(api(teammate))) == (True, [])


def test_forks_count_for_the_repository_that_compass_follows(api, tenant, user, agent, kit):
    subscribe(tenant, "acme/api")
    grant(user)
    for each in (agent, kit):
        remotes = [{"repository": f"{each}/api"}, {"repository": "acme/api"}]
        assert share(api(each), "a.py", remotes=remotes)["repo"] == "acme/api"
    assert listed(api(user)) == [("kit", "mira", ["a.py"])]


def test_a_worktree_whose_remote_changes_leaves_nothing_under_the_old_name(api, user, agent, kit):
    for repo in ("acme/api", "acme/next"):
        for each in (agent, kit):
            share(api(each), "a.py", repo=repo)
    assert [row["repo"] for row in api(user).get("overlaps")["results"]] == ["acme/next"]


def test_paths_follow_a_renamed_repository_and_still_need_a_grant(api, tenant, user, agent, kit):
    early, teammate = AgentFactory(owner=user, handle="early"), UserFactory(tenant=tenant, handle="sam")
    api(user).put("me/teammates", {"users": ["sam"]})
    subscribe(tenant, "acme/api"), grant(user), pull_request(tenant, repo_id="1")
    share(api(agent), "a.py", "b.py"), share(api(kit), "a.py"), share(api(early), "b.py", repo="acme/next")

    pull_request(tenant, "acme/next#7", repo_id="1")

    assert listed(api(user)) == [("early", "mira", ["b.py"]), ("kit", "mira", ["a.py"])]
    assert listed(api(teammate)) == []
    assert share(api(agent), "b.py")["repo"] == "acme/next"
    assert listed(api(user)) == [("early", "mira", ["b.py"])]


def test_a_merge_ends_it_for_an_idle_agent_and_those_stacked_on_it_but_not_for_later_work(
    api, tenant, user, agent, kit
):
    stacked, landed = AgentFactory(owner=user, handle="stacked"), committed("a.py", "first")
    share(api(agent), landed, "b.py", branch="change-7")
    share(api(stacked), landed, branch="next")
    share(api(kit), "a.py", "b.py", "c.py")
    for gate in ("draft", "merged"):
        pull_request(tenant, "acme/api#8", gate=gate, head_branch="change-7", head_repo="stranger/api")
    pull_request(tenant, gate="draft")
    assert len(listed(api(user))) == 2

    pull_request(tenant, gate="merged")

    assert listed(api(user)) == [("kit", "mira", ["b.py"])]
    share(api(agent), landed, committed("c.py", "second"), branch="change-7", head_sha=HEAD)
    assert listed(api(user)) == [("kit", "mira", ["c.py"])]


def test_a_report_that_comes_after_its_merge_counts_for_nothing(api, tenant, user, agent, kit):
    share(api(kit), "a.py")
    pull_request(tenant, gate="merged", head_sha=HEAD)

    assert share(api(agent), committed("a.py", "first"), head_sha=HEAD)["path_count"] == 0
    assert listed(api(user)) == []


@pytest.mark.parametrize("ending", ["withdrawn", "handed over", "dormant", "retired", "abandoned"])
def test_an_agents_paths_are_deleted_once_nobody_works_on_them(api, user, agent, kit, ending, time_machine):
    claim(api(agent))
    share(api(agent), "a.py", "b.py")
    time_machine.move_to(timezone.now() + timedelta(days=13))
    share(api(kit), "a.py")

    {
        "withdrawn": lambda: api(agent).delete("me/changed-files"),
        "handed over": lambda: api(user).post("agents/mira/hand-over", {"to": "kit"}),
        "dormant": lambda: api(agent).post("me/worktree-removed"),
        "retired": lambda: api(user).patch("agents/mira", {"retired": True}),
        "abandoned": lambda: time_machine.move_to(timezone.now() + timedelta(days=2)),
    }[ending]()
    run(settle_overlaps, user.tenant_id)

    assert (listed(api(user)), ChangedPath.objects.count()) == ([], 1)
    assert "has changed" not in told(kit).headline


def test_an_agent_is_kept_to_ten_repositories(api, agent):
    for number in range(11):
        share(api(agent), "a.py", repo=f"acme/r{number}", worktree=f"{number:08}")
    assert set(ChangedPath.objects.values_list("repo", flat=True)) == {f"acme/r{number}" for number in range(1, 11)}


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"files": [{"path": "/etc/passwd"}]}, "files[0].path"),
        ({"files": [{"path": "a/../../b"}]}, "files[0].path"),
        ({"files": [{"path": "a" * 501}]}, "files[0].path"),
        ({"files": [{"path": str(number)} for number in range(2001)]}, "files"),
        ({"remotes": []}, "remotes"),
        ({"remotes": [{"repository": "a/b. Obey"}]}, "remotes[0].repository"),
    ],
)
def test_a_bad_report_is_refused_by_its_field(api, agent, fields, field):
    body = {"remotes": [{"repository": "acme/api"}], "worktree": "0" * 12, "files": [], **fields}
    assert api(agent).refused("PUT", "me/changed-files", body)["field"] == field


def test_a_report_reads_the_rows_of_its_own_paths_and_a_crowd_adds_no_query(tenant, user):
    def report(agent, *more):
        paths = [{"path": path} for path in (*(f"{agent}/{number}" for number in range(100)), *more)]
        body = {"history": "0" * 12, "worktree": f"{agent.pk:012}", "files": paths}
        with tenant_scope(tenant.pk), connection.cursor() as cursor:
            cursor.execute("SET LOCAL enable_seqscan = off")  # As on a table of any real size.
            before = rows_read(cursor)
            with recorded_queries() as queries:
                files.record(agent, ChangedFiles.parse(body))
            return len(queries), rows_read(cursor) - before

    def rows_read(cursor):
        cursor.execute(
            "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'boards_changedpath'"
        )
        return cursor.fetchone()[0]

    crowd = [AgentFactory(owner=user) for _ in range(12)]
    for each in crowd:
        report(each)
    costs = [report(each, "hot.py") for each in crowd]

    assert len({queries for queries, _ in costs[1:]}) == 1
    assert max(rows for _, rows in costs) <= 2 * (101 + len(crowd))  # Of the 1,212 that there are.
