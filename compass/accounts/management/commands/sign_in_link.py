from typing import Any

from django.core.management import CommandParser

from compass.accounts import selectors, tokens
from compass.accounts.management.base import TenantCommand
from compass.core.tenancy import tenant_scope


class Command(TenantCommand):
    help = "Print a new one-time sign-in link for a user."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("handle")

    def run(self, tenant_id: int, options: dict[str, Any]) -> None:
        with tenant_scope(tenant_id):
            link = tokens.sign_in_link(selectors.account_named(options["handle"]))
        self.stdout.write(link)
