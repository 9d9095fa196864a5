from typing import Any

from django.core.management import CommandParser

from compass.accounts import services, tokens
from compass.accounts.management.base import TenantCommand
from compass.accounts.schemas import NewUser
from compass.core.tenancy import tenant_scope


class Command(TenantCommand):
    help = "Create a user, and print their API token and a sign-in link."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("handle")
        parser.add_argument("--admin", action="store_true", help="make them a tenant admin")
        parser.add_argument("--json", action="store_true")

    def run(self, tenant_id: int, options: dict[str, Any]) -> None:
        with tenant_scope(tenant_id):
            user = services.create_user(NewUser.parse({"handle": options["handle"], "admin": options["admin"]}))
            facts = {"handle": user.handle, "token": tokens.issue(user), "sign_in_url": tokens.sign_in_link(user)}
        self.report(facts, as_json=options["json"])
