"""What the isolation test's victim has in channels."""

from tests.forge.factories import subscribe
from tests.support.victim import MARK


def add_conversations(victim):
    channel = victim.channel.name
    message = victim.api(victim.user).post(f"channels/{channel}/messages", {"topic": MARK, "text": MARK})
    subscribe(victim.user.tenant, "acme/api")
    victim.api(victim.admin).put("mirror-settings", {"repo": "acme/api", "mode": "auto"})
    ask = victim.api(victim.agent).post("asks", {"channel": channel, "questions": [{"text": MARK}], "ref": victim.ref})
    victim.names |= {"name": [channel, victim.agent.handle], "ask_id": [ask["id"]], "mirror_id": [ask["mirror"]["id"]]}
    victim.arguments |= {"channel": channel, "message_id": message["id"], "text": "mine"}
    victim.arguments |= {"ask_id": ask["id"], "questions": [{"text": "mine"}], "message_ids": [message["id"]]}
