import pytest

from compass.agent.disclosure import disclose


class Conversation:
    """Sends a harness's payloads as `compass-agent hook` does, but to the application in this process."""

    def __init__(self, client, harness, session_id):
        self.client, self.harness, self.session_id = client, harness, session_id

    def report(self, name, **payload):
        event = {"hook_event_name": name, "session_id": self.session_id, **payload}
        return self.client.post(f"hooks/{self.harness}", disclose(self.harness, event))

    def send(self, name, **payload):
        """Gives the reply, having confirmed its notices."""
        answer = self.report(name, **payload)
        if answer["notices"]:
            self.client.post("notices/confirm", {"notices": answer["notices"]})
        return answer["reply"]

    def told(self, name, **payload):
        """The text that the event adds to the conversation."""
        reply = self.send(name, **payload)
        return reply.get("reason") or reply.get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.fixture
def conversation(api, agent):
    return lambda harness="claude", session_id="s1", of=agent: Conversation(api(of), harness, session_id)


@pytest.fixture
def subagents_shown(api, user):
    def shown():
        tasks = api(user).get("boards/mira")["tasks"]
        return [
            (task["key"], each["description"] or each["agent"], each["status"])
            for task in tasks
            for each in task["subagents"]
        ]

    return shown


@pytest.fixture
def tell(api, user, agent):
    """The owner writes in the agent's home channel, which queues a notice."""
    return lambda text: api(user).post(f"channels/{agent.handle}/messages", {"text": text})
