"""What the isolation test's victim has in channels."""

from tests.support.victim import MARK


def add_conversations(victim):
    channel = victim.channel.name
    message = victim.api(victim.user).post(f"channels/{channel}/messages", {"topic": MARK, "text": MARK})
    ask = victim.api(victim.agent).post("asks", {"channel": channel, "questions": [{"text": MARK}]})
    victim.names |= {"name": [channel, victim.agent.handle], "ask_id": [ask["id"]]}
    victim.arguments |= {"channel": channel, "message_id": message["id"], "text": "mine"}
    victim.arguments |= {"ask_id": ask["id"], "questions": [{"text": "mine"}]}
