import os
from typing import Any

from django.core.management import CommandError, CommandParser

from compass.accounts.management.base import TenantCommand
from compass.accounts.models import Account
from compass.accounts.schemas import tidy_handle
from compass.accounts.selectors import account_named
from compass.core.tenancy import tenant_scope
from forge import seeding
from forge.models import Service
from forge.providers import registry
from forge.providers.errors import ForgeError
from forge.schemas import tidy_repository, tidy_team


class Command(TenantCommand):
    """`merge_queue` extends it under the same name, as Django lets an earlier app do."""

    help = "Connect forges and merge queues from the COMPASS_* settings, and subscribe."

    def add_arguments(self, parser: CommandParser) -> None:
        for provider in registry.forges().values():
            option = provider.seed_option
            self.add_list(parser, option.flag, option.example, option.variable)
        help = "who may write there; default: the only user"
        parser.add_argument("--grant", nargs="+", action="extend", default=[], metavar="HANDLE", help=help)

    def add_list(self, parser: CommandParser, option: str, example: str, variable: str) -> None:
        help = f"such as {example}; default: ${variable}"
        parser.add_argument(option, nargs="+", action="extend", metavar="LIST", help=help)

    def given(self, words: list[str] | None, variable: str) -> str | None:
        return os.environ.get(variable, "").strip() or None if words is None else " ".join(words)

    def repos(self, options: dict[str, Any]) -> dict[str, Service]:
        """Returns the repositories and teams to subscribe, each with its forge."""
        found: dict[str, Service] = {}
        for service, provider in registry.forges().items():
            flag, variable, _ = provider.seed_option
            text = self.given(options[flag.removeprefix("--").replace("-", "_")], variable) or ""
            tidy = tidy_repository if service in registry.code_hosts() else tidy_team
            for name in seeding.split_list(text, tidy, flag):
                if found.setdefault(name, provider.service) != service:
                    raise CommandError(f"{name} is given for two forges, and one name can be on only one.")
        return found

    def store(self, seed: seeding.Seed, options: dict[str, Any]) -> list[str]:
        """Runs in the tenant's transaction, and returns the lines to print."""
        handles = seeding.split_list(" ".join(options["grant"]), tidy_handle, "--grant")
        users = Account.objects.filter(owner=None, retired_at=None)
        grantees = [account_named(handle) for handle in handles] or (list(users) if users.count() == 1 else [])
        if handles and not seed.found:
            flags = " or ".join(provider.seed_option.flag for provider in registry.forges().values())
            raise CommandError(f"--grant needs {flags}, to say on what.")
        seeding.store(seed, grantees)
        lines = [f"Connected {connection} at {connection.api_url}." for connection in seed.connections.values()]
        if names := ", ".join(dict.fromkeys(each.name for each in seed.found.values())):
            lines.append(f"Subscribed {names}.")
            granted = ", ".join(f"@{account}" for account in grantees)
            lines.append(
                f"Granted write to {granted}." if granted else "Granted nothing: say to whom with --grant HANDLE."
            )
        for problem in dict.fromkeys(seed.problems.values()):
            repos = ", ".join(repo for repo, each in seed.problems.items() if each == problem)
            lines.append(f"Warning for {repos}: {problem}")
        return lines

    def run(self, tenant_id: int, options: dict[str, Any]) -> None:
        try:
            seed = seeding.try_out(tenant_id, os.environ, self.repos(options))
        except ForgeError as error:
            raise CommandError(f"{error} Nothing was stored.") from None
        with tenant_scope(tenant_id):
            lines = self.store(seed, options)
        if not lines:
            raise CommandError("There is nothing to do. Set COMPASS_GITHUB_TOKEN and pass --github-repos owner/name.")
        self.stdout.write("\n".join(lines))
