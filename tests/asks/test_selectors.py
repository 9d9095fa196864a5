from datetime import timedelta

from django.utils import timezone

from asks import selectors
from tests.asks.samples import answer, ask
from tests.factories import AgentFactory, ChannelFactory
from tests.forge.factories import grant, pull_request
from tests.support.queries import recorded_queries


def in_one_query(selector, *arguments):
    with recorded_queries() as queries:
        result = selector(*arguments)
    assert len(queries) == 1
    return result


def test_a_board_has_open_asks_then_recent_answers_and_twenty_at_most(api, user, agent, time_machine):
    client, peer = api(agent), AgentFactory(owner=user)
    answer(api(user), ask(client))
    time_machine.move_to(timezone.now() + timedelta(hours=25))
    older, newer, answered, withdrawn = (ask(client, {"text": f"Why\n{n} " + "x" * 99}) for n in range(4))
    answer(api(user), answered)
    client.post(f"asks/{withdrawn['id']}/withdraw")
    many = [ask(api(peer), topic=str(n))["id"] for n in range(21)]

    agent.refresh_from_db(), peer.refresh_from_db()
    boards = in_one_query(selectors.on_boards, user, [agent, peer])
    shown = [(each.id, each.answered) for each in boards[agent.pk]]
    assert shown == [(newer["id"], False), (older["id"], False), (answered["id"], True)]
    assert boards[agent.pk][0].header == "Why 1 " + "x" * 73 + "…"
    assert [each.id for each in boards[peer.pk]] == many[:0:-1]
    assert in_one_query(selectors.open_counts, user) == {agent.pk: 2, peer.pk: 21}


def test_no_ask_shows_from_a_channel_that_the_viewer_cannot_read(api, user, agent, colleague):
    ChannelFactory(creator=user, name="core", members=[user, agent, colleague])
    ChannelFactory(creator=user, name="news", open=True, members=[user, agent])
    ids = [ask(api(agent), channel=name)["id"] for name in ("mira", "core", "news")]
    agent.refresh_from_db()
    assert [each.channel for each in selectors.on_boards(colleague, [agent])[agent.pk]] == ["news", "core"]
    assert selectors.open_counts(colleague) == {agent.pk: 2}
    assert in_one_query(selectors.by_message, colleague, ids).keys() == set(ids[1:])
    assert [each.id for each in in_one_query(selectors.waiting_on, colleague)] == [ids[1]]


def test_asks_wait_oldest_first_and_say_when_their_ref_has_merged(api, tenant, user, agent):
    grant(user, "acme/api")
    for ref in ("acme/api#7", "other/api#7"):
        pull_request(tenant, ref, gate="merged")
        ask(api(agent), ref=ref)
    ask(api(AgentFactory(owner=user, handle="gone")))
    api(user).patch("agents/gone", {"retired": True})
    with recorded_queries() as queries:
        waiting = selectors.waiting_on(user)
    assert len(queries) == 2  # The asks, and the refs' rows that the viewer's grants cover.
    assert [(each.ref, each.ref_state) for each in waiting] == [("acme/api#7", "merged"), ("other/api#7", None)]
    assert selectors.waiting_on(agent) == []
