import pytest
from django.utils import timezone

from compass.accounts.models import Account
from compass.comms import addressing
from compass.comms.models import Notice
from tests.asks.samples import ask
from tests.factories import AgentFactory, ChannelFactory, UserFactory

TO = "Give an agent's handle as `to` to write to it directly."


@pytest.mark.parametrize(
    ("text", "anywhere", "in_prose"),
    [
        ("@Kit, (cc @a-1.)", {"kit", "a-1"}, {"kit", "a-1"}),
        ("a@kit.dev @kit/pkg @kit_x @@kit @" + "x" * 40, set(), set()),
        ("`@kit` and\n```py\n@property\n```\n@everyone", {"kit", "property", "everyone"}, {"everyone"}),
        ("a lone ` before @kit", {"kit"}, {"kit"}),
    ],
)
def test_what_counts_as_a_mention(text, anywhere, in_prose):
    assert (addressing.mentions(text), addressing.mentions_in_prose(text)) == (anywhere, in_prose)


def test_the_reply_names_everyone_who_will_not_hear_and_why(api, user, agent, colleague):
    kit, noor, old, asleep, _ = (AgentFactory(owner=user, handle=h) for h in ("kit", "noor", "old", "asleep", "out"))
    AgentFactory(owner=colleague, handle="hidden")
    ChannelFactory(creator=user, name="core", members=[user, agent, kit, noor, old, asleep])
    api(user).patch("agents/old", {"retired": True})
    Account.objects.filter(pk=asleep.pk).update(dormant_since=timezone.now())
    dormant = "@asleep is dormant, and is told only if it is started again."
    person = "@ada was not told: people can read core, but are not notified of mentions. An ask in your home channel"

    for channel, text, told, warnings in [
        ("core", "@kit @mira `@property` `@everyone`", ["kit"], []),
        ("core", "@Everyone", ["asleep", "kit", "noor"], [dormant]),
        ("core", "`@out` @old", [], ["@old was not told: retired.", f"@out was not told: not in core. {TO}"]),
        ("core", "@nor", [], ["@nor was not told: not the name of anyone in core. Did you mean @noor?"]),
        ("core", "@hidden @bob @x", [], ["@bob, @hidden, @x were not told: not the name of anyone in core."]),
        ("core", "@ada", [], [f"{person} reaches your owner."]),
        ("mira", "@kit @noor", [], [f"@kit, @noor were not told: not in mira. {TO}"]),
        (
            "mira",
            "@everyone",
            [],
            [f"@everyone reached nobody: it means the other agents in mira, and there are none. {TO}"],
        ),
    ]:
        posted = api(agent).post(f"channels/{channel}/messages", {"text": text})
        assert posted["warnings"] == warnings
        assert sorted(Notice.objects.filter(message=posted["id"]).values_list("agent__handle", flat=True)) == told


def test_tools_asks_and_pages_warn_alike(api, tools, visitor, tenant, user, agent):
    AgentFactory(owner=user, handle="out"), UserFactory(tenant=tenant, handle="cy")
    ChannelFactory(creator=user, name="core", open=True, members=[user, agent])
    assert "@out was not told" in tools(agent).call("comms_post_message", text="@out")
    assert "@out was not told" in tools(agent).call("comms_post_ask", questions=[{"text": "@out?"}])
    (warning,) = ask(api(agent), {"text": "@ada or @cy?"}, channel="core")["warnings"]
    assert warning.startswith("@cy was not told")  # The ask is in ada's inbox.

    api(user).patch("agents/mira", {"retired": True})
    assert api(user).post("channels/mira/messages", {"text": "Hi"})["warnings"] == ["@mira was not told: retired."]
    person = visitor(user)
    person.get("/fleet")
    assert "Sent. @mira was not told: retired." in person.post("/do/channels/mira/post", {"text": "Hi"}).text
