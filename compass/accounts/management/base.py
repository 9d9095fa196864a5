"""Base classes of Compass's management commands."""

import json
from collections.abc import Mapping
from typing import Any

from django.core.management import BaseCommand, CommandParser

from compass.accounts.selectors import tenant_named
from compass.core.models import Tenant


class CompassCommand(BaseCommand):
    """Raise a `CompassError` or `CommandError` for a mistake; it is printed as one line."""

    requires_system_checks = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color")
    }

    def create_parser(self, prog_name: str, subcommand: str, **named: Any) -> CommandParser:
        # A script that shortened a flag would break when a similar one is added.
        return super().create_parser(prog_name, subcommand, allow_abbrev=False, **named)


class TenantCommand(CompassCommand):
    def create_parser(self, prog_name: str, subcommand: str, **named: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **named)
        parser.add_argument("--tenant", default=Tenant.DEFAULT, metavar="SLUG", help="default: %(default)s")
        return parser

    def handle(self, *arguments: Any, **options: Any) -> None:
        self.run(tenant_named(options["tenant"]).pk, options)

    def run(self, tenant_id: int, options: dict[str, Any]) -> None:
        """Opens its own `tenant_scope`, and prints only what has been committed."""
        raise NotImplementedError

    def report(self, facts: Mapping[str, str], *, as_json: bool) -> None:
        lines = (
            f"{name.replace('_', ' ').replace('sign in', 'sign-in') + ':':<13}{fact}" for name, fact in facts.items()
        )
        self.stdout.write(json.dumps(facts) if as_json else "\n".join(lines))
