from typing import Any

from django.core.management import CommandParser

from compass.accounts import selectors, tokens
from compass.accounts.management.base import TenantCommand
from compass.accounts.models import Token
from compass.core.tenancy import tenant_scope


class Command(TenantCommand):
    help = "Print a new key that can only create agents for a user."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user")

    def run(self, tenant_id: int, options: dict[str, Any]) -> None:
        with tenant_scope(tenant_id):
            key = tokens.issue(selectors.account_named(options["user"]), Token.Kind.ENROLMENT)
        self.stdout.write(key)
