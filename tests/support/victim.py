"""An owner with one of everything, for the test that looks for it from outside. Add each new kind of thing here."""

from django.urls import URLResolver, get_resolver

from compass.accounts.models import Account, Token
from compass.inbox.models import Destination
from compass.web.views.settings import SECTIONS
from forge.models import GitHubApp, Subscription
from tests.approvals.hooks import Hook, command
from tests.factories import AgentFactory, ChannelFactory, UserFactory
from tests.forge.factories import grant, pull_request
from tests.usage.reports import report

MARK = "xyzzy"
"""In all of the victim's text. Its names start with "victim"."""


class Victim:
    EVENTS = {
        "board_changed",
        "board_refreshed",
        "presence_changed",
        "message_posted",
        "forge_changed",
        "approvals_changed",
        "usage_changed",
    }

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
        report(api(self.agent), model=MARK, input=1)
        held = grant(user, "acme/api", "write")
        repo = request.getfixturevalue("repo")
        self.github, on_github = repo.fake, repo.open_pull_request(MARK, body=MARK)
        pull_request(user.tenant, self.ref, title=MARK, owner=self.agent)
        api(self.admin).put("mirror-settings", {"repo": "acme/api", "mode": "auto"})
        message = api(self.agent).post("channels/victim-channel/messages", {"topic": MARK, "text": MARK})
        ask = api(self.agent).post(
            "asks", {"questions": [{"text": MARK}], "ref": self.ref, "channel": "victim-channel"}
        )
        approval = Hook(api(self.agent), command(MARK)).open().keep_waiting().approval
        Destination.objects.create(user=user, label=MARK)
        app = GitHubApp.objects.create(api_url=self.github.url, app_id="1", name=MARK, private_key="waiting")
        history = request.getfixturevalue("visitor")(self.admin)
        history.post(f"/admin/accounts/agent/{self.agent.pk}/change/", {"display_name": MARK})

        self.names = {
            "handle": [self.agent.handle, user.handle],
            "key": ["victim"],
            "harness": ["claude"],
            "name": [self.channel.name, self.agent.handle, "api"],
            "owner": ["acme"],
            "service": ["github"],
            "number": [1],
            "subscription_id": [Subscription.objects.get().pk],
            "grant_id": [held.pk],
            "section": list(SECTIONS),
            "app_id": [app.pk],
            "approval_id": [approval.pk],
            "ask_id": [ask["id"]],
            "message_id": [message["id"]],
            "mirror_id": [ask["mirror"]["id"]],
            "token_id": [user.tokens.earliest("pk").pk],
            "destination_id": [Destination.objects.get().pk],
        }
        """For each parameter of a route."""
        self.arguments = {
            "agent": self.agent.handle,
            "agents": [self.agent.handle],
            "scope": "all",
            "ref": self.ref,
            "query": MARK,
            "activity": "mine",
            "text": "mine",
            "questions": [{"text": "mine"}],
            "answers": [{"text": "mine"}],
            "to": self.agent.handle,
            "channel": self.channel.name,
            "ask_id": ask["id"],
            "message_id": message["id"],
            "message_ids": [message["id"]],
            "repo": repo.full_name,
            "title": "mine",
            "body": "mine",
            "head": on_github.head,
            "verdict": "comment",
            "check_run_id": on_github.check(MARK, "failure").id,
            "thread_id": on_github.add_thread(body=MARK).node_id,
        }
        """For each argument of a tool that is required or names something."""


def snapshot(victim):
    """All that the victim can read."""
    accounts = Account.objects.filter(handle__startswith="victim").values("display_name", "retired_at", "parent")
    client = victim.api(victim.user)
    tokens = Token.objects.filter(account__handle__startswith="victim", revoked_at=None).count()
    lists = (
        f"approvals/{victim.names['approval_id'][0]}",
        "me/away",
        "me/budget",
        "usage",
        "boards",
        "asks",
        "channels",
        "channels/victim-channel/messages",
        "mirror-settings",
    )
    return list(accounts), tokens, victim.user.destinations.count(), [client.get(path) for path in lists]


def leaked(text, asked):
    """An error may repeat the name that it was given."""
    return MARK in text or ("victim" in text and "victim" not in str(asked))


def routes(patterns=None, prefix="/"):
    """Gives each route with its view."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern), pattern.callback
