"""Two agents whose unfinished tasks have the same primary ref."""

from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from boards.models import Overlap
from boards.tasks import settle_overlaps
from compass.comms.models import Notice
from tests.factories import AgentFactory, ChannelFactory, UserFactory, write_board
from tests.overlaps.reports import claim, listed
from tests.support.notices import told
from tests.support.queries import recorded_queries
from tests.support.tasks import run
from tests.support.threads import at_once

TAKEN = [("kit", "mira", "ENG-1")]


def test_the_claim_of_a_taken_ref_is_answered_and_both_agents_are_told_once(api, user, agent, kit):
    assert claim(api(agent), " ENG-1 ", title='Store "it"') == ""
    assert "ENG-1 is already the primary ref of unfinished work of @mira" in claim(api(kit), title="Cache")

    (row,) = api(user).get("overlaps")["results"]
    assert row == {
        **{"agents": ["kit", "mira"], "ref": "ENG-1", "repo": None, "paths": [], "path_count": 0},
        "since": row["since"],
        "tasks": [{"agent": "kit", "key": "a", "title": "Cache"}, {"agent": "mira", "key": "a", "title": 'Store "it"'}],
    }
    assert api(agent).post("notices/wait", {"seconds": 0})["notices"] == []
    for one, other, title in ((agent, "kit", '"Cache"'), (kit, "mira", r'"Store \"it\""')):
        news = told(one)
        assert news.headline == f"@{other} also has ENG-1 as a primary ref (agree who does what)"
        assert f"@{other}; active task {title}" in news.text

    assert claim(api(kit), note="Still on it", state="parked") == ""
    run(settle_overlaps, user.tenant_id)
    assert (told(agent).headline, told(kit).headline) == ("", "")
    assert api(user).get("overlaps")["results"][0]["since"] == row["since"]


def test_tools_say_so_in_the_reply_and_on_the_board(api, tools, agent, kit):
    claim(api(agent))

    reply = tools(kit).call("compass_update_board", tasks=[{"key": "b", "title": "Cache", "primary_ref": "ENG-1"}])

    assert "Overlap: ENG-1 is already the primary ref of unfinished work of @mira." in reply
    assert ' agent="mira" ref="ENG-1"] Store' in tools(kit).call("compass_boards", agents=["me"])


@pytest.mark.parametrize(
    "patch",
    [
        {"tasks": [{"key": "a", "state": "done"}]},
        {"tasks": [{"key": "a", "primary_ref": "", "refs": ["ENG-1"]}]},
        {"tasks": [{"key": "a", "primary_ref": "ENG-2"}]},
        {"remove": ["a"]},
    ],
)
def test_it_ends_with_the_claim_and_takes_its_undelivered_notices_along(api, user, agent, kit, patch):
    claim(api(agent))
    claim(api(kit))

    api(agent).patch("boards/me", patch)

    assert (listed(api(user)), told(agent).headline, told(kit).headline) == ([], "", "")
    claim(api(agent), state="active")
    assert "@mira also has" in told(kit).headline


def test_one_that_flaps_is_told_again_only_after_an_hour_without_it(api, user, agent, kit, time_machine):
    claim(api(agent))
    heard = []
    for minutes in (0, 1, 50, 61):
        time_machine.move_to(timezone.now() + timedelta(minutes=minutes))
        run(settle_overlaps, user.tenant_id)
        assert "@mira" in claim(api(kit), state="active")
        heard.append(bool(told(agent).headline))
        claim(api(kit), state="done")
    assert heard == [True, False, False, True]


def test_a_lead_may_track_the_ref_of_any_agent_below_it_but_two_workers_overlap(api, user, agent):
    middle = AgentFactory(owner=user, handle="middle", parent="mira")
    one, two = (AgentFactory(owner=user, handle=handle, parent="middle") for handle in ("one", "two"))

    assert [bool(claim(api(each))) for each in (one, agent, middle, two)] == [False, False, False, True]
    assert listed(api(user)) == [("one", "two", "ENG-1")]

    api(user).patch("agents/two", {"parent": "one"})
    run(settle_overlaps, user.tenant_id)
    assert listed(api(user)) == []


def test_a_hand_over_makes_no_overlap_but_passes_one_on(api, user, agent, kit):
    heir = AgentFactory(owner=user, handle="heir")
    claim(api(agent))
    claim(api(kit))

    api(user).post("agents/mira/hand-over", {"to": "heir"})

    assert listed(api(user)) == [("heir", "kit", "ENG-1")]
    assert told(kit).headline.startswith("@heir also has")
    assert "@kit also has" in told(heir).headline
    assert "also has" not in told(agent).headline


def test_an_offline_agent_keeps_its_claim_and_a_dormant_or_retired_one_does_not(api, user, agent, kit, conversation):
    claim(api(agent))
    conversation().send("SessionEnd")
    claim(api(kit))
    assert "@mira (offline)" in told(kit).text

    api(agent).post("me/worktree-removed")
    assert listed(api(user)) == []
    run(settle_overlaps, user.tenant_id)
    api(agent).get("me")
    run(settle_overlaps, user.tenant_id)
    assert listed(api(user)) == TAKEN

    api(user).patch("agents/mira", {"retired": True})
    assert listed(api(user)) == []
    assert "@mira" not in claim(api(AgentFactory(owner=user)))


def test_it_exists_only_while_the_agents_see_each_other_and_for_those_who_see_both(api, tenant, user, agent):
    sam, onlooker = (UserFactory(tenant=tenant, handle=handle) for handle in ("sam", "onlooker"))
    theirs = AgentFactory(owner=sam, handle="kit")
    api(sam).put("me/teammates", {"users": [user.handle, "onlooker"]})
    claim(api(agent))
    assert (claim(api(theirs)), listed(api(user)), told(agent).headline) == ("", [], "")

    channel = ChannelFactory(creator=user, members=[user, agent, theirs])
    assert [listed(api(each)) for each in (user, agent, theirs, sam, onlooker)] == [TAKEN] * 3 + [[]] * 2
    assert listed(api(onlooker), agent="kit") == []
    run(settle_overlaps, tenant.pk)
    assert "@kit also has" in told(agent).headline

    api(user).delete(f"channels/{channel}/members/kit")
    assert listed(api(user)) == listed(api(agent)) == []


@pytest.mark.parametrize("attempt", range(3))
def test_two_claims_at_the_same_moment_find_each_other(api, user, agent, kit, attempt):
    warnings = at_once(*(partial(claim, api(each)) for each in (agent, kit)))

    assert sorted(map(bool, warnings)) == [False, True]
    assert listed(api(user)) == TAKEN


def test_the_sweep_finds_those_from_before_an_upgrade(api, user, agent, kit):
    claim(api(agent))
    claim(api(kit))
    Overlap.objects.all().delete()

    run(settle_overlaps, user.tenant_id)

    assert listed(api(user)) == TAKEN


def test_a_patch_that_changes_no_claim_asks_nothing_about_overlaps(api, agent, kit):
    claim(api(agent))
    claim(api(kit))

    with recorded_queries() as queries:
        claim(api(kit), title="Renamed", state="waiting", refs=["ENG-2"])

    assert [query for query in queries if "overlap" in query or "advisory" in query] == []


def test_a_crowd_on_one_ref_gets_a_few_notices_each_and_is_listed_in_pages(api, user, time_machine):
    crowd = [AgentFactory(owner=user, handle=f"a{number:02}") for number in range(12)]
    for each in crowd:
        write_board(each, tasks=[{"key": "a", "title": "Store", "primary_ref": "ENG-1"}])
    run(settle_overlaps, user.tenant_id)

    assert max(Notice.objects.filter(agent=each).count() for each in crowd) == 3
    assert told(crowd[-1]).headline.startswith("@a00, @a01, @a02 and 8 more also have ENG-1")
    told(crowd[0])
    time_machine.move_to(timezone.now() + timedelta(minutes=31))
    run(settle_overlaps, user.tenant_id)
    assert told(crowd[0]).headline.startswith("@a04, @a05, @a06 and 5 more also have ENG-1")

    first = api(user).get("overlaps", limit=40)
    rest = api(user).get("overlaps", cursor=first["next"])
    assert len({tuple(row["agents"]) for row in first["results"] + rest["results"]}) == 40 + len(rest["results"]) == 66
    assert len(listed(api(user), agent="@A05")) == 11
