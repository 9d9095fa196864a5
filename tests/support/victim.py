"""An owner with one of everything, for the test that looks for it from outside. Add each new kind of thing here."""

from compass.accounts.models import Account
from tests.factories import AgentFactory, ChannelFactory, UserFactory

MARK = "xyzzy"
"""In all of the victim's text. Its names start with "victim"."""


class Victim:
    EVENTS = {"board_changed", "presence_changed"}

    def __init__(self, request, user):
        self.api = api = request.getfixturevalue("api")
        self.user = user
        self.admin = UserFactory(tenant=user.tenant, handle="victim-admin", admin=True)
        self.agent = AgentFactory(owner=user, handle="victim-agent", display_name=MARK)
        self.channel = ChannelFactory(creator=user, name="victim-channel", members=[user, self.agent])
        self.ref = "acme/api#1"
        api(self.agent).put("me/activity", {"activity": MARK})
        task = {"key": MARK, "title": MARK, "primary_ref": self.ref, "waiting": [{"on": "operator", "what": MARK}]}
        patch = {"tasks": [task], "focus": MARK, "halt": {"kind": "blocked", "reason": MARK}}
        self.version = api(self.agent).patch("boards/me", patch)["version"]
        history = request.getfixturevalue("visitor")(self.admin)
        history.post(f"/admin/accounts/agent/{self.agent.pk}/change/", {"display_name": MARK})

        self.names = {
            "handle": [self.agent.handle, user.handle],
            "key": ["victim"],
            "harness": ["claude"],
        }
        """For each parameter of a route."""
        self.arguments = {
            "agent": self.agent.handle,
            "agents": [self.agent.handle],
            "scope": "all",
            "ref": self.ref,
            "query": MARK,
            "activity": "mine",
        }
        """For each argument of a tool that is required or names something."""


def snapshot(victim):
    """All that the victim can read."""
    accounts = Account.objects.filter(handle__startswith="victim").values("display_name", "retired_at", "parent")
    client = victim.api(victim.user)
    return list(accounts), victim.agent.tokens.filter(revoked_at=None).count(), client.get("boards")
