"""Waits and halts that clear themselves, and what other agents and the inbox learn of them."""

import json
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from boards import tasks
from boards.models import Board
from compass.accounts import status
from compass.core.tenancy import tenant_scope
from tests.factories import AgentFactory, UserFactory, write_board
from tests.forge.factories import grant, issue, pull_request
from tests.support.notices import told
from tests.support.queries import recorded_queries
from tests.support.tasks import run
from tests.support.threads import at_once, elsewhere

PR = "acme/api#7"


@pytest.fixture(autouse=True)
def granted(user):
    grant(user, "acme/*"), grant(user, "ENG")


@pytest.fixture
def kit(user):
    online = AgentFactory(owner=user, handle="kit")
    with tenant_scope(user.tenant_id):
        status.seen(online)
    return online


@pytest.fixture
def inbox(api, user):
    return lambda *kinds: [item for item in api(user).get("inbox")["results"] if item["kind"] in kinds]


@pytest.fixture
def cleared(api, user):
    return lambda: [bool(entry["cleared_at"]) for entry in api(user).get("boards/mira")["tasks"][0]["waiting"]]


def waiting(*entries, **fields):
    return [{"key": "a", "title": "A", "state": "waiting", "waiting": list(entries), **fields}]


def on(handle, ref="", what=""):
    return {"on": "agent", "agent": handle, "ref": ref, "what": what}


def test_a_wait_and_a_halt_clear_when_the_pull_request_merges(api, tenant, user, agent, tools, inbox, cleared):
    pull_request(tenant, gate="checks_pending", title="Add locks")
    entries = waiting({"on": "operator", "ref": PR, "what": "the merge", "blocks": ["acme/api#8"]}, {"on": "external"})
    written_at = api(agent).patch("boards/me", {"tasks": entries, "halt": {"kind": "blocked", "ref": PR}})["written_at"]
    assert tools(agent).call("compass_boards").count('gate="checks_pending"') == 2

    pull_request(tenant, gate="merged")
    headline, text = told(agent)
    assert (headline, text.count("[pull_request")) == (
        f"{PR} is now merged (your halt has cleared, as it is merged)",
        1,
    )
    board = api(user).get("boards/mira")
    assert (cleared(), bool(board["halt"]["cleared_at"]), board["written_at"]) == ([True, False], True, written_at)
    assert [(bool(item["cleared_at"]), item["urgent"]) for item in inbox("waiting")] == [(True, False)]
    assert api(user).get("roster")["results"][0]["board"]["waiting_on_operator"] == 0
    assert api(user).get("boards", waiting_on="operator")["results"] == []
    assert tools(agent).call("compass_boards").count(" cleared=") == 2

    assert tools(agent).call("compass_update_board", tasks=entries) == 'Board saved: updated "a".'
    run(tasks.clear_waits, tenant.pk)
    assert (cleared(), told(agent).headline) == ([True, False], "")


def test_a_wait_stands_again_if_its_issue_is_reopened(tenant, agent, cleared):
    issue(tenant), write_board(agent, tasks=waiting({"on": "external", "ref": "ENG-12"}))
    issue(tenant, status="Done", type="completed")
    assert cleared() == [True]
    issue(tenant)
    assert (cleared(), told(agent).headline) == ([False], "")


def test_a_wait_on_an_agent_is_told_to_it_and_clears_with_its_task(agent, kit, cleared):
    write_board(kit, tasks=[{"key": key, "title": "B", "refs": [PR]} for key in "bc"])
    write_board(agent, tasks=waiting(on("kit", PR, "the schema"), on("kit", "acme/api#8")))
    write_board(agent, tasks=waiting(on("kit", PR, "the schema, please")))
    headline, text = told(kit)
    assert (headline, "the schema" in text) == (f"the agent @mira has begun to wait on you for {PR}", True)
    write_board(kit, tasks=[{"key": "b", "state": "done"}])
    assert cleared() == [False]
    write_board(kit, tasks=[{"key": "c", "state": "done"}])
    assert told(agent).headline == f"{PR} (your wait has cleared, as @kit has finished its task)"
    write_board(kit, remove=["b", "c"]), run(tasks.clear_waits, agent.tenant_id)
    assert (cleared(), told(kit).headline) == ([True], "")


def test_the_reply_warns_of_a_wait_that_nobody_will_hear_of_or_that_is_already_over(api, tenant, agent, kit, tools):
    AgentFactory(owner=UserFactory(tenant=tenant), handle="kitt2"), pull_request(tenant, gate="closed")
    reply = tools(agent).call("compass_update_board", tasks=waiting(on("kitt"), {"on": "external", "ref": PR}))
    assert reply.splitlines()[1:] == [
        f"{PR}: your wait has cleared, as it is closed.",
        "There is no agent @kitt that you can see, so nobody was told of that wait. The nearest handle is @kit.",
    ]
    response = api(agent).send("PATCH", "boards/me", {"tasks": waiting(on("kitt2"))})
    assert response.headers["Compass-Warning"].endswith("The nearest handle is @kit.")


def test_the_sweep_clears_what_a_missing_grant_or_a_busy_agent_held_up(tenant, user, agent, cleared):
    pull_request(tenant), pull_request(tenant, "other/repo#1", gate="merged")
    write_board(agent, tasks=waiting({"on": "external", "ref": PR}, {"on": "external", "ref": "other/repo#1"}))
    with tenant_scope(tenant.pk):
        status.lock(agent)
        elsewhere(lambda: pull_request(tenant, gate="merged"))
    assert cleared() == [False, False]
    run(tasks.clear_waits, tenant.pk)
    assert (cleared(), "your wait has cleared" in told(agent).headline) == ([True, False], True)
    grant(user, "other/*"), run(tasks.clear_waits, tenant.pk)
    assert cleared() == [True, True]


def test_two_agents_that_finish_each_others_waits_at_once_both_succeed(tenant, agent, kit):
    pairs = [(agent, "acme/api#1", on("kit", "acme/api#2")), (kit, "acme/api#2", on("mira", "acme/api#1"))]
    for each, ref, entry in pairs:
        write_board(each, tasks=[*waiting(entry), {"key": "b", "title": "B", "refs": [ref]}])
    at_once(*(lambda each=each: write_board(each, tasks=[{"key": "b", "state": "done"}]) for each in (agent, kit)))
    run(tasks.clear_waits, tenant.pk)
    assert [told(each).headline.count("has cleared") for each in (agent, kit)] == [1, 1]


def test_after_an_upgrade_old_waits_clear_without_a_notice(api, tenant, user, agent, cleared):
    pull_request(tenant), write_board(agent, tasks=waiting(on("kit", PR), on("kit", "acme/api#8")))
    fresh = Board.objects.values("tasks", "summary").get()
    summary = {
        name: value
        for name, value in json.loads(fresh["summary"]).items()
        if name not in ("agent_waits", "cleared_waits")
    }
    pull_request(tenant, gate="merged"), told(agent)
    Board.objects.update(tasks=fresh["tasks"].replace(',"cleared_at":null', ""), summary=json.dumps(summary))

    elsewhere(lambda: import_module("boards.migrations.0006_cleared_waits").add_cleared_at(apps, None))
    assert Board.objects.values("tasks", "summary").get() == fresh
    run(tasks.clear_waits, tenant.pk)
    assert (cleared(), told(agent).headline) == ([True, False], "")
    pull_request(tenant, "acme/api#8", gate="merged"), run(tasks.clear_waits, tenant.pk)
    assert told(agent).headline == "acme/api#8 (your wait has cleared, as it is merged)"


def test_a_parent_hears_once_that_its_child_is_done_or_blocked(user, agent):
    child = AgentFactory(owner=user, handle="kit", parent="mira")
    write_board(child, halt={"kind": "blocked", "reason": "No key"}), write_board(child, halt={"kind": "awaiting_user"})
    assert told(agent).headline == ""
    write_board(child, halt={"kind": "done", "reason": "All green"})
    headline, text = told(agent)
    assert (headline, "All green" in text) == ("your worker @kit has halted as done", True)
    write_board(child, halt={"kind": "done", "reason": "All green"}), write_board(child)
    assert told(agent).headline == ""


def test_a_patch_that_changes_no_wait_makes_no_query_for_them(user, agent, kit):
    def queries_of(each):
        with recorded_queries() as queries:
            write_board(each, tasks=[{"key": "a", "title": "A", "note": "Half done"}])
        return len(queries)

    child = AgentFactory(owner=user, parent="mira")
    finished = {"key": "b", "title": "B", "refs": [PR], "state": "done"}
    write_board(child, tasks=[*waiting(on("kit", PR)), finished], halt={"kind": "blocked", "ref": PR})
    assert queries_of(child) == queries_of(agent)


def test_a_circle_of_waits_is_one_item_for_as_long_as_it_lasts(user, agent, kit, inbox):
    rex, bystander = (AgentFactory(owner=user, handle=handle) for handle in ("rex", "sam"))
    for each, entry in [(agent, on("kit", PR)), (kit, on("rex", what="a name")), (bystander, on("mira"))]:
        write_board(each, tasks=waiting(entry))
    assert inbox("deadlock") == []
    write_board(rex, tasks=waiting(on("mira")))
    (item,) = inbox("deadlock")
    assert (item["agent"], item["title"], item["urgent"]) == ("rex", "@kit, @mira and @rex wait on each other", True)
    assert item["detail"] == f"@mira waits on @kit for {PR} · @kit waits on @rex for a name · @rex waits on @mira"
    write_board(kit, tasks=[{"key": "b", "title": "B", "refs": [PR], "state": "done"}])
    assert inbox("deadlock") == []


def test_work_whose_agent_has_gone_offline_is_an_item(tenant, agent, kit, inbox, time_machine):
    pull_request(tenant, gate="checks_failed", owner=kit), pull_request(tenant, "acme/api#8", gate="queued", owner=kit)
    write_board(agent, tasks=waiting(on("kit", PR), on("kit", what="a name")))
    write_board(kit, tasks=waiting({"on": "external", "ref": "acme/api#8"}))
    pull_request(tenant, "acme/api#8", gate="merged")
    assert inbox("unattended") == []
    time_machine.move_to(timezone.now() + timedelta(hours=2))
    assert {(item["agent"], item["detail"]) for item in inbox("unattended")} == {
        ("kit", "lint failed · its agent is offline"),
        ("kit", "its wait has cleared, but it is offline"),
        ("mira", "it waits on @kit, which is offline"),
    }


def test_the_board_after_compaction_has_refs_and_waits_and_still_fits(tenant, agent, kit, conversation):
    pull_request(tenant, gate="conflicts"), pull_request(tenant, "acme/api#8", gate="merged")
    write_board(agent, tasks=waiting(on("kit", "acme/api#8", "the schema"), refs=[PR]))
    text = conversation().told("SessionStart", source="compact")
    assert all(part in text for part in (f'ref="{PR}" gate="conflicts"', 'agent="kit"', " cleared=", "the schema"))
    refs = [f"acme/a-repository-with-a-long-name#{n}" for n in range(1, 11)]
    full = {"title": "x" * 120, "refs": refs, "waiting": [{"on": "external", "what": "y" * 200, "blocks": refs}] * 5}
    write_board(agent, remove=["a"], tasks=[{"key": str(n), **full} for n in range(8)])
    text = conversation().told("SessionStart", source="compact")
    assert (len(text) < 5000, text.count("[task"), "left out" in text) == (True, 8, True)
