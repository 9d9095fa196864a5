"""A tenant with one of everything, made only through the commands, the API and the pages."""

import json
import re
from urllib.parse import urlsplit

from tests.fakes.github import FakeGitHub
from tests.fakes.github.log_storage import FakeLogStorage
from tests.fakes.linear import FakeLinear
from tests.fakes.listener import Listener
from tests.fakes.trunk import FakeTrunk
from tests.fakes.wire import json_reply
from tests.support.clients import Api, Socket, Tools, Visitor, eventually

PASSWORD = "correct horse battery"
WEBHOOK_SECRET = "a secret for webhooks"
TEXT = "Naïve <b>café</b> ☕"


class Outside:
    """The forges, and a service that receives notifications."""

    def __init__(self, stack):
        self.github, self.linear, self.trunk = map(stack.enter_context, (FakeGitHub(), FakeLinear(), FakeTrunk()))
        self.github.log_storage = stack.enter_context(FakeLogStorage())
        self.notifications = []
        self.notifier = Listener(lambda request: self.notifications.append(request.json) or json_reply({}))
        stack.callback(self.notifier.close)

        self.repo, self.team = self.github.add_repo("acme/api"), self.linear.add_team("ENG")
        self.repo.require_checks("main", "lint")
        self.issue, self.ticket = self.repo.open_issue(TEXT, labels=["bug"]), self.team.create_issue()
        self.failing, self.queued, self.merged = (self.repo.open_pull_request(title) for title in (TEXT, "Two", "Old"))
        self.check, self.thread = self.failing.check("lint", "failure"), self.failing.add_thread()
        self.github.log_storage.write(self.check, b"It broke\n")
        self.failing.touch("app.py"), self.repo.branch("fix"), self.merged.merge()
        self.queued.check("lint"), self.queued.review("ann")
        self.trunk.add_queue("acme/api").set(self.queued.number, "testing", sha=self.queued.head_sha)
        self.ticket.move_to("In Progress")

    def addresses(self):
        return {
            "COMPASS_GITHUB_API_URL": self.github.url,
            "COMPASS_LINEAR_API_URL": self.linear.graphql_url,
            "COMPASS_TRUNK_API_URL": self.trunk.api_url,
        }


class RecordingApi(Api):
    """Adds the reply to each write to `replies`."""

    def __init__(self, token, url, replies):
        super().__init__(token, url)
        self.replies = replies

    def succeeds(self, method, path, body=None, **options):
        reply = super().succeeds(method, path, body, **options)
        if method != "GET":
            self.replies[f"{len(self.replies) + 1}. {method} {re.sub('[0-9]+', 'ID', path)}"] = reply
        return reply


def run(server, *arguments, **variables):
    done = server.run(*arguments, **variables)
    assert done.returncode == 0, f"compass {arguments[0]} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


class Fleet:
    def __init__(self, server, outside, tenant):
        self.server, self.outside, self.tenant, self.url = server, outside, tenant, server.url
        self.tokens, self.browsers, self.replies = {}, {}, {}
        self.repeatable = []
        """Calls that were made with an Idempotency-Key, each with its reply."""

    def api(self, handle):
        return RecordingApi(self.tokens[handle], self.url, self.replies)

    def tools(self, handle):
        return Tools(self.tokens[handle], self.url)

    def command(self, *arguments, **variables):
        return run(self.server, *arguments, "--tenant", self.tenant, **variables)

    def create(self, handle, path, body=None):
        headers = {"Idempotency-Key": f"call {len(self.repeatable)}"}
        reply = self.api(handle).post(path, body, headers=headers)
        self.repeatable.append((handle, path, body, headers, reply))
        return reply

    def submit(self, handle, path, form=None):
        reply = self.browsers[handle].post(path, form)
        assert reply.status_code < 400, f"{path}: {reply.status_code} {reply.text}"

    def add_user(self, handle, *flags):
        user = json.loads(self.command("create_user", handle, "--json", *flags))
        self.replies[f"create_user {handle}"] = user
        self.tokens[handle], self.browsers[handle] = user["token"], Visitor(url=self.url)
        link = urlsplit(user["sign_in_url"]).path
        self.browsers[handle].request("GET", link, headers={"Sec-Fetch-Mode": "navigate"})

    def fill(self):
        """Returns the replies to its writes, and the first event of each type."""
        self._accounts()
        socket = Socket(self.url, additional_headers=self.api("ada").headers, max_queue=None)
        with socket.connection:
            self._forges()
            self._forge_calls()
            self._boards()
            self._messages()
            self._conversations()
            self.api("kit").put("me/activity", {"activity": "Done"})
            events = [each for each in socket.until("presence_changed", activity="Done") if each["type"] != "ping"]
        return self.replies | {f"event {each['type']}": each for each in reversed(events)}

    def _accounts(self):
        self.add_user("ada", "--admin"), self.add_user("bob")
        self.submit("ada", "/do/password", {"password": PASSWORD})
        self.submit(
            "ada", "/do/destinations", {"url": f"json://127.0.0.1:{self.outside.notifier.server_address[1]}/ada"}
        )
        self.tokens["mira"] = json.loads(self.command("create_agent", "mira", "--owner", "ada", "--json"))["token"]
        for owner, agent in [
            ("ada", {"handle": "kit", "display_name": TEXT, "parent": "mira"}),
            ("ada", {"handle": "retired"}),
            ("bob", {"handle": "rex"}),
        ]:
            self.tokens[agent["handle"]] = self.create(owner, "agents", agent)["token"]
        self.api("ada").patch("agents/retired", {"retired": True})
        self.tokens["replaced"], self.tokens["kit"] = (
            self.tokens["kit"],
            self.create("ada", "agents/kit/token")["token"],
        )
        self.unused_link = self.command("sign_in_link", "bob").split()[-1]
        self.tokens["enrolment"] = self.command("create_enrolment_key", "ada").strip()
        self.create("bob", "enrolment-keys")
        self.create("enrolment", "enrol", {"name": "enrolled"})

    def _forges(self):
        outside, key = self.outside, self.server.home / "app.pem"
        key.write_text(outside.github.app.private_key)
        self.command(
            *("seed_forges", "--github-repos", "acme/api", "--linear-teams", "ENG", "--grant", "ada"),
            *("--merge-queues", "acme/api=trunk:main"),
            **outside.addresses(),
            COMPASS_GITHUB_APP_ID=str(outside.github.app.id),
            COMPASS_GITHUB_PRIVATE_KEY_FILE=str(key),
            COMPASS_GITHUB_WEBHOOK_SECRET=WEBHOOK_SECRET,
            COMPASS_LINEAR_API_KEY=outside.linear.api_key,
            COMPASS_LINEAR_WEBHOOK_SECRET=WEBHOOK_SECRET,
            COMPASS_TRUNK_TOKEN=outside.trunk.token,
        )
        self.command("sync_forges")
        self.api("ada").put("mirror-settings", {"repo": "acme/api", "mode": "auto"})
        self.api("ada").put("mirror-settings", {"repo": "ENG", "mode": "manual"})

    def _forge_calls(self):
        mira, failing = self.api("mira"), self.outside.failing.ref
        opened = self.create("mira", "forge/pull-requests", {"repo": "acme/api", "title": "Fix", "head": "fix"})
        mira.patch("forge/pull-request", {"ref": opened["ref"], "body": "Better", "ready": True})
        for repo in ("acme/api", "ENG"):
            issue = self.create("mira", "forge/issues", {"repo": repo, "title": "Broken", "body": TEXT})
            mira.patch("forge/issue", {"ref": issue["ref"], "title": "Still broken"})
        self.create("mira", "forge/comments", {"ref": failing, "body": TEXT})
        self.create("mira", "forge/reviews", {"ref": failing, "verdict": "comment", "body": "Looks fine"})
        reply = {"ref": failing, "thread_id": self.outside.thread.node_id, "body": "Done"}
        self.create("mira", "forge/thread-replies", reply)

    def _boards(self):
        outside = self.outside
        waiting = [
            {"on": "operator", "what": "A decision", "blocks": [outside.failing.ref]},
            {"on": "agent", "agent": "kit", "what": "The schema"},
            {"on": "external", "what": "The queue", "ref": outside.queued.ref},
        ]
        subagent = {"id": "one", "agent": "explore", "description": "Read the logs", "status": "completed"}
        refs = [outside.issue.ref, outside.ticket.identifier, "other/repo#9"]
        tasks = [
            {"key": "lint", "title": TEXT, "primary_ref": outside.failing.ref, "refs": refs, "note": "Line\nby line"},
            {"key": "ship", "title": "Ship it", "state": "waiting", "waiting": waiting, "subagents": [subagent]},
            {"key": "old", "title": "Landed", "state": "done", "primary_ref": outside.merged.ref},
        ]
        self.api("mira").patch("boards/me", {"tasks": tasks, "focus": "lint"})
        self.api("mira").put("me/activity", {"activity": "Fixing lint"})
        self.tools("kit").call(
            "compass_update_board",
            tasks=[{"key": "schema", "title": "Write the schema", "state": "blocked"}],
            halt={"kind": "blocked", "reason": "No database", "ref": outside.issue.ref},
        )
        self.api("rex").patch("boards/me", {"tasks": [{"key": "own", "title": "Private work", "state": "parked"}]})

    def _messages(self):
        ada, mira = self.api("ada"), self.api("mira")
        self.create("ada", "channels", {"name": "team", "members": ["mira", "bob"]})
        self.create("bob", "channels", {"name": "lobby", "open": True})
        self.create("ada", "channels/team/members", {"handle": "kit"})
        ada.delete("channels/team/members/bob")
        message = self.create("mira", "channels/team/messages", {"topic": "Plan", "text": TEXT})
        self.tools("kit").call("comms_post_message", call_id="once", channel="team", topic="Plan", text="Agreed")
        question = {"header": "Store", "text": TEXT, "options": [{"label": "A", "description": "Fast"}, {"label": "B"}]}
        answered, self.open_ask, withdrawn = (
            self.create("mira", "asks", {"questions": [question | {"recommended": 0}], **about})
            for about in ({"ref": self.outside.issue.ref}, {"ref": self.outside.failing.ref}, {"channel": "team"})
        )
        eventually(lambda: ada.get(f"asks/{answered['id']}")["mirror_url"], 60)  # Or the next reply would vary.
        ada.post(f"asks/{answered['id']}/answer", {"answers": [{"options": [1], "text": "Because"}]})
        mira.post(f"asks/{withdrawn['id']}/withdraw")
        mirror = self.create("ada", "mirrors", {"ref": self.outside.ticket.identifier, "message_ids": [message["id"]]})
        self.asks = [each["id"] for each in (answered, self.open_ask, withdrawn)]
        self.mirrors = [each["id"] for each in (mirror, answered["mirror"], self.open_ask["mirror"])]
        self.wait_for_mirrors()

    def _conversations(self):
        for name in ("SessionStart", "UserPromptSubmit"):
            event = {"hook_event_name": name, "session_id": "kept", "repository": "acme/api", "branch": "fix"}
            self.api("kit").post("hooks/codex", event)

    def wait_for_mirrors(self):
        eventually(lambda: all(self.api("ada").get(f"mirrors/{each}")["state"] == "done" for each in self.mirrors), 60)

    def leave_work_queued(self):
        """With no worker running, so that the messages stay in Redis. One agent has a notice coming, and one none."""
        self.tools("mira").call("compass_roster")
        self.api("bob").post("channels/rex/messages", {"text": "Not yet heard"})
        ask = self.create("kit", "asks", {"questions": [{"text": "Left over?"}], "ref": self.outside.queued.ref})
        self.mirrors.append(ask["mirror"]["id"])
        (action,) = set(re.findall(r"/do/destinations/\d+", self.browsers["ada"].get("/settings/notifications").text))
        self.submit("ada", action)
