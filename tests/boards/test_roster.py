from datetime import timedelta

import pytest

from tests.factories import AgentFactory, ChannelFactory, UserFactory, write_board

TREE = {"lead": "", "solo": "", "mid": "lead", "twin": "lead", "leaf": "mid", "tip": "leaf"}


@pytest.fixture
def fleet(tenant, user):
    agents = {handle: AgentFactory(owner=user, handle=handle, parent=parent) for handle, parent in TREE.items()}
    other = UserFactory(tenant=tenant)
    AgentFactory(owner=other, handle="hidden")
    guest = AgentFactory(owner=other, handle="guest", parent="hidden")
    ChannelFactory(creator=user, members=[guest, agents["mid"]])
    return agents | {"ada": user}


def test_each_scope_holds_its_agents(api, fleet):
    for viewer, query, handles in [
        ("mid", {}, "lead leaf mid twin"),
        ("lead", {}, "lead mid solo twin"),
        ("mid", {"scope": "subtree"}, "leaf mid tip"),
        ("mid", {"scope": "owner"}, "lead leaf mid solo tip twin"),
        ("mid", {"scope": "ALL"}, "guest lead leaf mid solo tip twin"),
        ("mid", {"scope": "owner", "agent": "guest"}, "guest"),
        ("solo", {"agent": "@tip"}, "leaf tip"),
        ("ada", {}, "lead leaf mid solo tip twin"),
        ("ada", {"scope": "neighborhood"}, "lead solo"),
        ("ada", {"scope": "subtree", "agent": "leaf"}, "leaf tip"),
    ]:
        roster = api(fleet[viewer]).get("roster", **query)["results"]
        assert " ".join(entry["handle"] for entry in roster) == handles, (viewer, query)


def test_a_parent_that_the_viewer_cannot_see_is_not_named(api, fleet):
    (guest,) = api(fleet["mid"]).get("roster", agent="guest")["results"]
    assert guest["parent"] is None


def test_the_roster_continues_from_its_cursor(api, user, fleet):
    first = api(user).get("roster", limit=4)
    rest = api(user).get("roster", limit=4, cursor=first["next"])
    assert ([entry["handle"] for entry in rest["results"]], rest["next"]) == (["tip", "twin"], None)


def test_an_entry_sums_up_the_board(api, user, agent):
    waits = [{"on": "operator"}, {"on": "operator", "ref": "ENG-3"}, {"on": "agent"}]
    tasks = [
        {"key": "a", "title": "A", "primary_ref": "ENG-1", "waiting": waits},
        {"key": "b", "title": "B", "state": "done", "waiting": waits},
    ]
    write_board(agent, tasks=tasks, focus="a", halt={"kind": "blocked"})
    board = api(user).get("roster")["results"][0]["board"]
    assert board["focus"] == {"key": "a", "primary_ref": "ENG-1", "title": "A"}
    assert (board["task_count"], board["task_counts"]) == (2, {"active": 1, "done": 1})
    assert (board["waiting_on_operator"], board["halt"]["kind"]) == (2, "blocked")


def test_a_board_is_stale_only_while_its_agent_works(api, user, agent, time_machine):
    def stale():
        return api(user).get("roster")["results"][0]["board"]["stale"], api(user).get("boards/mira")["stale"]

    time_machine.move_to("2030-01-01")
    api(agent).patch("boards/me", {})
    assert stale() == (False, False)
    time_machine.shift(timedelta(minutes=31))
    assert stale() == (False, False)
    api(agent).get("me")
    assert stale() == (True, True)


def test_the_tree_indents_the_rows_of_the_roster(tools, fleet):
    task = {"key": "s", "title": "Board store", "primary_ref": "ENG-12", "waiting": [{"on": "operator"}]}
    write_board(fleet["mid"], tasks=[task], focus="s", halt={"kind": "blocked", "ref": "ENG-9"})
    tools(fleet["mid"]).call("compass_set_status", activity="Testing")
    rows = tools(fleet["mid"]).call("compass_tree").splitlines()[2:-1]
    assert [row.partition(" [")[0] for row in rows] == [
        *("- @lead", "  - @mid", "    - @leaf", "      - @tip", "  - @twin", "- @solo")
    ]
    row = '- @mid [working] ENG-12 Board store · 1 task · 1 waiting on operator · halt blocked ENG-9 · doing "Testing"'
    assert rows[1].strip() == row
    assert row in tools(fleet["mid"]).call("compass_roster").splitlines()


def test_an_agent_that_works_and_has_never_written_becomes_stale(api, tools, user, agent, time_machine):
    time_machine.move_to(agent.created_at)
    for minutes, stale in [(29, False), (2, True)]:
        time_machine.shift(minutes * 60)
        tools(agent).call("compass_set_status", activity="Busy")
        (entry,) = api(user).get("roster")["results"]
        assert (entry["board"]["stale"], api(user).get("boards/mira")["stale"]) == (stale, stale)
