"""The victim's fleet, shared with a teammate, and the four people whom the access table asks about."""

from datetime import timedelta

from django.utils import timezone
from psycopg.sql import SQL, Identifier, Literal

from tests.approvals.hooks import Hook, command
from tests.asks.samples import ask
from tests.factories import AgentFactory, UserFactory, write_board
from tests.forge.factories import grant, pull_request
from tests.overlaps.reports import share
from tests.support.victim import MARK, Victim
from tests.usage.reports import report

PRIVATE = "plugh"
"""In the text that not even a teammate may read: private and direct channels, approvals, and what needs a grant."""

_TENANT_TABLES = """
    SELECT table_name, array_agg(column_name::text) FROM information_schema.columns
    WHERE table_schema = 'public' AND is_generated = 'NEVER' GROUP BY 1 HAVING bool_or(column_name = 'tenant_id')
"""


class World:
    """`people` are the owner, a teammate, a stranger and an admin of another tenant. `agents` has one of each's."""

    def __init__(self, request, owner):
        api, tenant = request.getfixturevalue("api"), owner.tenant
        others = [UserFactory(tenant=tenant, handle=handle) for handle in ("teammate", "stranger")]
        others.append(UserFactory(tenant=request.getfixturevalue("new_tenant")(), handle="foreigner", admin=True))
        api(owner).put("me/teammates", {"users": ["teammate"]})
        self.victim = victim = Victim(request, owner)
        self.people = [owner, *others]
        self.agents = [victim.agent, *(AgentFactory(owner=each, handle=f"of-{each}") for each in others)]

        peer = AgentFactory(owner=owner, handle="victim-peer", parent=victim.agent.handle)
        (on_github,) = victim.github.find_repo("acme/api").pull_requests
        on_github.title = f"{MARK} {PRIVATE}"
        pull_request(tenant, victim.ref, title=on_github.title, owner=victim.agent)
        check = on_github.check("lint", "failure")
        request.getfixturevalue("log_storage").write(check, on_github.title.encode())
        forge_token = victim.github.add_token("ann")
        api(owner).put("me/forge-identities/github", {"token": forge_token})
        private = api(victim.agent).post("messages", {"channel": victim.channel.name, "text": f"{MARK} {PRIVATE}"})
        direct = ask(api(peer), {"text": f"{MARK} {PRIVATE}"}, to=victim.agent.handle)
        at_home = ask(api(victim.agent), {"text": MARK}, ref=victim.ref)
        write_board(peer, halt={"kind": "blocked", "reason": MARK})
        for agent in (victim.agent, peer):
            share(api(agent), f"{MARK} {PRIVATE}")
            share(api(agent), MARK, repo="acme/unsubscribed")
        api(peer).post("hooks/claude", {"hook_event_name": "SessionStart", "session_id": "idle"})
        hook = Hook(api(victim.agent), command(f"{MARK} {PRIVATE}")).open().keep_waiting()
        items = {item["kind"]: item["id"] for item in api(owner).get("inbox")["results"]}
        self.names = {name: values[0] for name, values in victim.names.items()} | {
            "agent": victim.agent.handle,
            "peer": peer.handle,
            "user": owner.handle,
            "channel": victim.channel.name,
            "direct": direct["channel"],
            "ask_id": at_home["id"],
            "mirror_id": at_home["mirror"]["id"],
            "private_ask_id": victim.names["ask_id"][0],
            "direct_ask_id": direct["id"],
            "message_id": private["id"],
            "approval_id": hook.approval.pk,
            "hook_key": hook.key,
            "forge_token": forge_token,
            "head_sha": on_github.head_sha,
            "check_run_id": check.id,
            "ref": victim.ref,
            "halt": items["halt"],
            "mark": MARK,
            "host": victim.github.url.removeprefix("http://"),
            "tomorrow": (timezone.now() + timedelta(days=1)).isoformat(),
        }
        """What the table's rows may name in braces."""

    def cause_every_event(self):
        owner, agent = self.victim.api(self.victim.user), self.victim.api(self.victim.agent)
        write_board(self.victim.agent)
        report(agent, conversation="another", input=1)
        agent.put("me/activity", {"activity": "Something else"})
        agent.post(f"asks/{ask(agent)['id']}/withdraw")
        pull_request(self.victim.user.tenant, self.victim.ref, gate="conflicts", owner=self.victim.agent)
        Hook(agent, command("ls")).open()
        owner.post("inbox/dismiss", {"id": self.names["halt"]})
        owner.put("me/teammates", {"users": ["teammate"]})
        grant(self.victim.user, "acme/web")

    def fill(self, template):
        if isinstance(template, dict):
            return {name: self.fill(value) for name, value in template.items()}
        if isinstance(template, list):
            return [self.fill(value) for value in template]
        return template.format_map(self.names) if isinstance(template, str) else template


class Rewind:
    """Copies some tenants' rows, and puts them back when called, so that every call meets the same world."""

    def __init__(self, database, tenant_ids):
        self.database = database
        tables = database.execute(_TENANT_TABLES).fetchall()
        ours = SQL("tenant_id = ANY({})").format(Literal(sorted(tenant_ids)))

        def for_each_table(template):
            return SQL("; ").join(
                SQL(template).format(
                    table=Identifier(name),
                    copy=Identifier(f"copy_{name}"),
                    columns=SQL(", ").join(map(Identifier, columns)),
                    ours=ours,
                )
                for name, columns in tables
            )

        database.execute("DISCARD TEMP")
        database.execute(for_each_table("CREATE TEMP TABLE {copy} AS SELECT {columns} FROM {table} WHERE {ours}"))
        restore = for_each_table("DELETE FROM {table} WHERE {ours}; INSERT INTO {table} ({columns}) TABLE {copy}")
        self.restore = restore.as_string(database)

    def __call__(self):
        self.database.execute(self.restore)
