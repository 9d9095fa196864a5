import re

import pytest

from compass.accounts import status
from compass.accounts.presence import RunState
from compass.comms import notices
from compass.comms.models import Cause, Message, Notice, NoticeKind
from compass.core.tenancy import tenant_scope
from tests.factories import AgentFactory, ChannelFactory
from tests.support.queries import recorded_queries
from tests.support.threads import at_once


def next_result(tools, agent):
    return tools(agent).call("compass_set_status", activity="Busy")


def test_a_post_in_the_home_channel_rides_on_one_tool_result(api, tools, user, agent):
    api(user).post("channels/mira/messages", {"text": "Use the row lock"})
    results = at_once(*[lambda: tools(agent).call("compass_roster")] * 4)
    (told,) = (text for text in results if "Use the row lock" in text)
    assert 'by="ada" role="owner"' in told
    assert next_result(tools, agent) == "Status set."


@pytest.mark.parametrize(
    ("text", "told"),
    [("@Mira, look", True), ("(cc @mira.)", True), ("mira", False), ("a@mira.dev @mira-2 @mira/pkg @mira_x", False)],
)
def test_elsewhere_only_a_mention_of_a_member_is_told(api, tools, user, agent, text, told):
    peer, outsider = AgentFactory(owner=user, handle="kit"), AgentFactory(owner=user, handle="out")
    ChannelFactory(creator=user, name="core", open=True, members=[user, agent, peer])
    api(peer).post("channels/core/messages", {"text": f"{text} @out @kit"})
    assert ("the agent @kit mentioned you in core" in next_result(tools, agent)) == told
    assert next_result(tools, outsider) == next_result(tools, peer) == "Status set."


def test_what_the_agent_read_itself_or_may_no_longer_read_is_not_told(api, tools, user, agent):
    ChannelFactory(creator=user, name="core", members=[user, agent])
    api(user).post("channels/core/messages", {"text": "@mira secret"})
    api(user).delete("channels/core/members/mira")
    api(user).post("channels/mira/messages", {"text": "Hello"})
    assert tools(agent).call("comms_list_messages").count("Hello") == 1
    assert next_result(tools, agent) == "Status set."


def test_an_agent_with_hooks_keeps_its_notices_until_they_are_confirmed(tools, user, agent):
    with tenant_scope(agent.tenant_id):
        status.set_run_state(agent, RunState.WORKING)
        notices.queue_event(agent, NoticeKind.PULL_REQUEST, "it has conflicts", ref="acme/api#7")
    assert next_result(tools, agent) == "Status set."
    ids, text = notices.undelivered(agent)
    assert "acme/api#7 (it has conflicts)" in text
    notices.mark_delivered(AgentFactory(owner=user), ids)
    assert notices.undelivered(agent).ids == ids
    notices.mark_delivered(agent, ids)
    assert notices.undelivered(agent) is None


def test_a_backlog_arrives_in_order_in_parts_that_fit(api, tools, user, agent):
    for number in range(5):
        api(user).post("channels/mira/messages", {"text": f"part-{number} " + "x" * 19_000})
    results = [next_result(tools, agent) for _ in range(4)]
    assert max(map(len, results)) < notices.MOST_CHARACTERS + 20
    assert [word[:6] for word in " ".join(results).split() if "part-" in word] == [f"part-{n}" for n in range(5)]
    assert results[-1] == "Status set."


def test_an_event_is_a_sentence_outside_the_fence_and_anyones_text_inside(tools, user, agent):
    peer = AgentFactory(owner=user, handle="kit")
    with tenant_scope(agent.tenant_id):
        notices.queue_event(agent, NoticeKind.HAND_OVER, "you did it", by=agent)
        for count in (1, 2):
            sentence = f"@kit handed you {count} tasks"
            notices.queue_event(agent, NoticeKind.HAND_OVER, sentence, by=peer, text="Fix\nit", key="from kit")
    headline, _, opening, *text, _ = next_result(tools, agent).partition("News for you: ")[2].splitlines()
    assert (headline, text) == ("@kit handed you 2 tasks.", ["Fix", "it"])
    assert opening.endswith('by="kit">')


@pytest.mark.slow
def test_a_flood_arrives_as_the_newest_few_with_peoples_words_first_and_a_count(api, tools, user, agent):
    peer = AgentFactory(owner=user, handle="kit")
    ChannelFactory(creator=user, name="core", members=[user, agent, peer])
    first = Message.objects.get(pk=api(peer).post("channels/core/messages", {"text": "@mira ping"})["id"])
    with tenant_scope(agent.tenant_id):
        notices.queue_event(agent, NoticeKind.PULL_REQUEST, "a check failed", ref="acme/api#7", key="checks_failed")
    api(user).post("channels/mira/messages", {"text": "Stop at five"})

    def flood(numbers):
        copies = (Message(author=peer, channel=first.channel, topic=first.topic, text=f"ping-{n}") for n in numbers)
        posted = Message.objects.bulk_create(copies)
        Notice.objects.bulk_create(Notice(agent=agent, kind="mention", cause="agent", message=each) for each in posted)
        with tenant_scope(agent.tenant_id), recorded_queries() as queries:
            notices.undelivered(agent)
        return len(queries)

    assert flood(range(30)) == flood(range(30, 2000))
    text = next_result(tools, agent)
    assert [word for word in text.split() if word.startswith("ping")] == [f"ping-{n}" for n in range(1995, 2000)]
    assert text.index("Stop at five") < text.index("ping-1995") < text.index("\ncore\n")
    assert ("a check failed" in text, "and 1,996 older notices" in text) == (True, True)
    assert next_result(tools, agent) == "Status set."


def test_a_flood_pushes_out_nothing_of_its_owner_a_quiet_peer_or_its_workers(api, tools, user, agent):
    loud, quiet = AgentFactory(owner=user), AgentFactory(owner=user)
    first = Message.objects.get(pk=api(user).post("channels/mira/messages", {"text": "said-0"})["id"])
    authors = [*[user] * 7, quiet, *[loud] * 30]
    posted = Message.objects.bulk_create(
        Message(author=author, channel=first.channel, topic=first.topic, text=f"said-{number}")
        for number, author in enumerate(authors, 1)
    )
    Notice.objects.bulk_create(
        Notice(agent=agent, kind="message", cause=Cause.of(each.author), message=each) for each in posted
    )
    Notice.objects.bulk_create(
        Notice(agent=agent, kind="child", key=f"done {n}", sentence=f"done-{n}") for n in range(25)
    )

    told = next_result(tools, agent) + next_result(tools, agent)

    assert re.findall(r"said-(\d+)", told) == [str(number) for number in [*range(9), *range(35, 39)]]
    assert (len(re.findall(r"done-\d+", told)), "and 26 older notices" in told) == (25, True)
