import re
from datetime import timedelta

import pytest

from compass.accounts import status
from compass.accounts.presence import RunState
from compass.core.tenancy import tenant_scope
from compass.inbox.schemas import Kind
from compass.web.components import STATE_STYLES
from forge.gates import Gate
from tests.factories import AgentFactory, ChannelFactory, UserFactory, write_board
from tests.forge.factories import grant, pull_request, review

KIND_AND_LANE = {
    Gate.MERGED: (None, "merged"),
    Gate.CLOSED: (None, None),
    Gate.QUEUED: (None, "in_queue"),
    Gate.QUEUE_FAILED: ("queue", "in_review"),
    Gate.QUEUE_REMOVED: ("queue", "in_review"),
    Gate.DRAFT: (None, "draft"),
    Gate.CONFLICTS: (None, "in_progress"),
    Gate.CHECKS_FAILED: (None, "in_progress"),
    Gate.CHECKS_PENDING: (None, "in_progress"),
    Gate.CHANGES_REQUESTED: (None, "in_review"),
    Gate.AWAITING_REVIEW: ("review", "in_progress"),
    Gate.AWAITING_ENQUEUE: ("enqueue", "ready"),
}


@pytest.fixture
def inbox(api, user):
    grant(user)
    return lambda *fields: [
        tuple(item[field] for field in fields) if fields else item["kind"] for item in api(user).get("inbox")["results"]
    ]


def run_state(agent, state):
    with tenant_scope(agent.tenant_id):
        status.set_run_state(agent, state)


def waits(agent, *entries):
    write_board(agent, tasks=[{"key": "a", "title": "A", "waiting": [{"on": "operator", **each} for each in entries]}])


@pytest.mark.parametrize("gate", Gate)
def test_the_inbox_the_sidebar_and_the_bridge_agree_with_the_board(api, visitor, tenant, user, agent, inbox, gate):
    kind, lane = KIND_AND_LANE[gate]
    pull_request(tenant, gate=gate, closed_at="2999-01-01T00:00Z" if gate in ("merged", "closed") else None)
    write_board(agent, tasks=[{"key": "a", "title": "A", "refs": ["acme/api#7"]}])
    page = visitor(user).get("/bridge").text

    assert api(user).get("boards/mira")["refs"][0]["gate"] == gate
    assert inbox("kind", "ref") == ([(kind, "acme/api#7")] if kind else [])
    assert api(user).get("roster")["results"][0]["board"]["waiting_on_operator"] == (kind in ("review", "enqueue"))
    assert ('title="1 waiting on you"' in re.search('id="tree-mira".*?</li>', page)[0]) == bool(kind)
    assert ("<title>(1) " in page) == bool(kind)
    lanes = [section.partition('"')[0] for section in page.split('id="lane-')[1:] if "card-acme/api#7" in section]
    assert lanes == ([lane] if lane else [])


def test_a_push_after_changes_were_requested_needs_a_review(tenant, agent, inbox):
    pull_request(tenant, owner=agent, reviews=[review("changes_requested", commit="earlier")])
    assert inbox() == ["review"]


def test_one_cause_makes_one_item_with_all_that_it_blocks(api, tenant, user, agent, inbox):
    pull_request(tenant, owner=agent)
    pull_request(tenant, "acme/api#8", gate="draft", base_branch="change-7")
    write_board(AgentFactory(owner=user), tasks=[{"key": "a", "title": "A", "refs": ["acme/api#7"]}])
    api(agent).post("asks", {"questions": [{"text": "Why?"}], "ref": "ENG-1"})
    waits(agent, {"ref": "acme/api#7", "blocks": ["ENG-7"]}, {"ref": "ENG-1", "blocks": ["ENG-2"]}, {"what": "a key"})
    assert inbox("kind", "agent", "title", "blocks") == [
        ("review", "mira", "A change", ["ENG-7", "acme/api#8"]),
        ("ask", "mira", "Why?", ["ENG-2"]),
        ("waiting", "mira", "a key", []),
    ]


def test_a_halt_waits_only_while_the_agent_does_and_an_ask_hides_it(api, agent, inbox):
    run_state(agent, RunState.WORKING)
    write_board(agent, halt={"kind": "awaiting_user"})
    assert inbox() == []
    run_state(agent, RunState.IDLE)
    assert inbox() == ["halt"]
    api(agent).post("asks", {"questions": [{"text": "Why?"}]})
    assert inbox() == ["ask"]
    write_board(agent, halt={"kind": "blocked"})
    assert inbox() == ["ask", "halt"]
    write_board(agent, halt={"kind": "done"})
    assert inbox() == ["ask"]


def test_a_stale_board_needs_a_long_turn_that_still_runs_tools(agent, inbox, time_machine):
    time_machine.move_to("2030-01-01")
    write_board(agent)
    time_machine.shift(timedelta(minutes=40))
    run_state(agent, RunState.WORKING)
    assert inbox() == []
    time_machine.shift(timedelta(minutes=31))
    assert inbox() == []
    run_state(agent, RunState.WORKING)
    assert inbox() == ["stale"]
    run_state(agent, RunState.PERMISSION)
    assert inbox() == ["permission"]


def test_from_anothers_agent_only_an_ask_that_i_may_answer_waits_on_me(api, tenant, user, inbox):
    guest = AgentFactory(owner=UserFactory(tenant=tenant))
    shared = ChannelFactory(creator=user, members=[user, guest])
    waits(guest, {"what": "a key"})
    for channel in (guest.handle, shared.name):
        api(guest).post("asks", {"channel": channel, "questions": [{"text": channel}]})
    assert inbox("kind", "title") == [("ask", shared.name)]
    assert api(guest).refused("GET", "inbox")["code"] == "permission_denied"

    board = api(user).get(f"boards/{guest}")
    assert [ask["channel"] for ask in board["asks"]] == [shared.name]
    assert api(user).get("roster")["results"][0]["board"]["open_asks"] == 1


def test_every_kind_of_item_has_an_icon():
    assert set(Kind) <= set(STATE_STYLES)
