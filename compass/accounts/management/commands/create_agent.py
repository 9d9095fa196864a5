from typing import Any

from django.core.management import CommandParser

from compass.accounts import selectors, services, tokens
from compass.accounts.management.base import TenantCommand
from compass.accounts.schemas import NewAgent
from compass.core.tenancy import tenant_scope


class Command(TenantCommand):
    help = "Create an agent, and print its token."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("handle")
        parser.add_argument("--owner", required=True, metavar="USER")
        parser.add_argument("--parent", metavar="AGENT")
        parser.add_argument("--json", action="store_true")

    def run(self, tenant_id: int, options: dict[str, Any]) -> None:
        new = NewAgent.parse({"handle": options["handle"], "parent": options["parent"]})
        with tenant_scope(tenant_id):
            agent = services.create_agent(selectors.account_named(options["owner"]), new)
            facts = {"handle": agent.handle, "token": tokens.issue(agent)}
        self.report(facts, as_json=options["json"])
