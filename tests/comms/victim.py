"""What the isolation test's victim has in channels."""

from tests.support.victim import MARK


def add_conversations(victim):
    channel = victim.channel.name
    message = victim.api(victim.user).post(f"channels/{channel}/messages", {"topic": MARK, "text": MARK})
    victim.names |= {"name": [channel, victim.agent.handle]}
    victim.arguments |= {"channel": channel, "message_id": message["id"], "text": "mine"}
