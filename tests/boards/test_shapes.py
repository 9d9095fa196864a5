"""Boards and the roster are sent without passing through their schemas, so these hold them to it."""

import pytest

from boards.schemas import Board, BoardPage, Roster
from tests.asks.samples import ask
from tests.factories import AgentFactory, write_board
from tests.forge.factories import grant, issue, pull_request


@pytest.mark.parametrize(
    ("route", "schema"),
    [("boards/mira", Board), ("boards/blank", Board), ("boards", BoardPage), ("roster", Roster)],
)
def test_a_reply_has_every_field_of_its_schema_and_no_other(api, tenant, user, agent, route, schema):
    AgentFactory(owner=user, handle="blank", parent="mira")
    grant(user, "acme/*"), grant(user, "ENG"), issue(tenant), pull_request(tenant), ask(api(agent))
    pull_request(tenant, "acme/api#8", owner=agent)
    task = {"key": "a", "title": 'Say "é"\\', "refs": ["acme/api#7", "ENG-12", "acme/api#99"], "state": "waiting"}
    waiting = [{"on": "operator", "what": "A decision"}]
    write_board(agent, tasks=[{**task, "waiting": waiting}], focus="a", halt={"kind": "blocked", "reason": "No key"})

    kinds = [state["kind"] for state in api(user).get("boards/mira")["refs"]]
    assert kinds == ["pull_request", "issue", "unknown", "pull_request"]
    reply = api(user).get(route)
    assert schema.model_validate(reply).model_dump(mode="json") == reply
