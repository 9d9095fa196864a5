"""Base classes of Compass's management commands."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from pydantic import BaseModel
from rich.console import Console

from compass.accounts.management import tables
from compass.accounts.models import Account
from compass.accounts.selectors import account_named, tenant_named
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


class UserCommand(TenantCommand):
    """Acts as one user, and prints a table or the API's JSON."""

    def create_parser(self, prog_name: str, subcommand: str, **named: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **named)
        parser.add_argument("--user", metavar="USER", help="default: the only user, where there is just one")
        parser.add_argument("--json", action="store_true", help="print JSON, in the shape of the REST API")
        return parser

    def user(self, options: dict[str, Any]) -> Account:
        """Call it in the tenant's scope."""
        if options["user"] is None:
            return _only_user()
        user = account_named(options["user"])
        if user.is_agent:
            raise CommandError(f"--user takes a user, and @{user} is an agent of @{user.owner}.")
        if not user.is_active:
            raise CommandError(f"The user @{user} is retired.")
        return user

    def print_json(self, page: BaseModel) -> None:
        # Only ASCII is written, since JSON itself lets some control characters through.
        self.stdout.write(json.dumps(page.model_dump(mode="json")))

    def print_table(self, columns: Sequence[tables.Column], rows: Sequence[Sequence[tables.Cell]]) -> None:
        """Into a pipe or a file it has no colours, and nothing is cut unless `COLUMNS` is set."""
        console = Console(file=self.stdout._out)
        width = console.width if console.is_terminal or os.environ.get("COLUMNS", "").isdigit() else None
        for line in tables.lines(columns, rows, width) if rows else []:
            line.plain = line.plain.encode(console.encoding, "replace").decode(console.encoding)
            console.print(line, soft_wrap=True)


def _only_user() -> Account:
    users = list(Account.objects.filter(owner=None, retired_at=None).order_by("handle")[:11])
    if not users:
        raise CommandError("This tenant has no user. Make one with create_user.")
    if len(users) > 1:
        named = ", ".join(user.handle for user in users[:10])
        raise CommandError(f"Say which user with --user: {named}{' and more' if users[10:] else ''}.")
    return users[0]
