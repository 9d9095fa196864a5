import pytest

from tests.approvals.hooks import Hook, command
from tests.support.clients import eventually


@pytest.fixture
def prompted(api, agent):
    """prompted(content) is an open prompt of `agent`, as its waiting hook has it."""
    return lambda content=None, dialog="shown", of=agent: Hook(api(of), content or command("make"), dialog).open()


class Decider:
    """The user, deciding over REST."""

    def __init__(self, client):
        self.client = client

    def items(self):
        return [item for item in self.client.get("inbox")["results"] if item["kind"] == "permission"]

    def open_ids(self):
        return [item["approval_id"] for item in self.items() if item["approval_id"]]

    def next_prompt(self):
        return self.client.get(f"approvals/{eventually(self.open_ids, 90)[0]}")

    def decide(self, approval, decision, **more):
        return self.client.post(f"approvals/{approval['id']}/decide", {"decision": decision, **more})

    def decide_next(self, decision, **more):
        """Gives the prompt as it was shown."""
        shown = self.next_prompt()
        self.decide(shown, decision, **more)
        return shown

    def look(self, approval):
        return self.client.get(f"approvals/{approval['id']}")

    def set_away(self, away):
        self.client.put("me/away", {"away": away})


@pytest.fixture
def decider(api, user):
    return Decider(api(user))
