"""`python -m tests.bench.seed SIZE [OLD]` fills the installation in COMPASS_HOME through the services."""

import json
import sys

import django

django.setup()

from django.db import connection  # noqa: E402
from django.test import Client  # noqa: E402

from asks.schemas import NewAsk  # noqa: E402
from asks.services import post_ask  # noqa: E402
from compass.accounts import tokens  # noqa: E402
from compass.accounts.models import Token  # noqa: E402
from compass.comms.schemas import NewMessage  # noqa: E402
from compass.comms.services import post_message  # noqa: E402
from compass.core.models import Tenant  # noqa: E402
from compass.core.tenancy import tenant_scope  # noqa: E402
from tests.bench.work import TASKS_EACH, note, title  # noqa: E402
from tests.factories import AgentFactory, ChannelFactory, UserFactory, write_board  # noqa: E402
from tests.forge.factories import grant, pull_request  # noqa: E402
from tests.support.aging import age  # noqa: E402

# One of each agent's ten pull requests waits on the operator.
GATES = ["merged"] * 5 + ["draft", "checks_pending", "checks_failed", "changes_requested", "awaiting_review"]


def seed(size, old=0):
    """Makes `size` live agents, after `old` ones that are long gone."""
    tenant = Tenant.objects.get()
    user = UserFactory(tenant=tenant, handle="operator")
    grant(user, "acme/*")
    team = ChannelFactory(creator=user, name="team", members=[user])
    with tenant_scope(tenant.pk):
        post_message(user, team, NewMessage.parse({"text": "Say here what you finish."}))
    pull_request(tenant, "acme/api#999999", gate="closed", default_branch="main")  # Or any might be in a stack.
    if old:
        age(user, team, old)
    with tenant_scope(tenant.pk):
        for number in range(50):  # So that the channel's page is full, young or aged.
            post_message(user, team, NewMessage.parse({"text": f"Step {number} is done, and the tests pass."}))
    agents = []
    for index in range(size):
        with tenant_scope(tenant.pk):
            agent = AgentFactory(owner=user, handle=f"agent{index}")
            team.memberships.create(account=agent)
            numbers = range(index, size * TASKS_EACH, size)
            for number, gate in zip(numbers, GATES, strict=True):
                pull_request(tenant, f"acme/api#{number + 1}", gate=gate, owner=agent, title=title(number))
            tasks = [
                {"key": f"t{n}", "title": title(n), "note": note(n), "primary_ref": f"acme/api#{n + 1}"}
                for n in numbers
            ]
            write_board(agent, tasks=tasks, focus=f"t{index}")
            if index % 10 == 0:
                post_ask(agent, NewAsk.parse({"questions": [{"text": "Which way?", "options": ["This", "That"]}]}))
        agents.append(agent.token)
        if index in (0, 20, 200) or index == size - 1:
            with connection.cursor() as cursor:
                cursor.execute("VACUUM ANALYZE")  # Autovacuum would, within a minute.
    with tenant_scope(tenant.pk):
        link = tokens.issue(user, Token.Kind.SIGN_IN)
    browser = Client(headers={"Host": "localhost", "Sec-Fetch-Mode": "navigate"})
    browser.get(f"/sign-in/{link}")
    return {"user": user.token, "agents": agents, "cookie": browser.cookies["compass_session"].value}


if __name__ == "__main__":
    print(json.dumps(seed(*map(int, sys.argv[1:]))))
