from typing import Any

from django.core.management import CommandError, CommandParser

from compass.accounts import selectors, services
from compass.accounts.management.base import UserCommand
from compass.accounts.management.tables import Column
from compass.accounts.models import DORMANT, Account
from compass.accounts.schemas import AgentOut
from compass.core.ages import age_in_words
from compass.core.paging import Page
from compass.core.tenancy import tenant_scope

COLUMNS = [Column("agent"), Column("last seen"), Column("name", dropped=1)]


class Command(UserCommand):
    help = "Retire a user's dormant agents, or the ones named."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("handles", nargs="*", metavar="AGENT")
        parser.add_argument("--dormant", action="store_true", help="all of the user's dormant agents")
        parser.add_argument("--dry-run", action="store_true", help="only list them")

    def run(self, tenant_id: int, options: dict[str, Any]) -> None:
        if bool(options["handles"]) == options["dormant"]:
            raise CommandError("Say which agents to retire: either --dormant, or their handles.")
        with tenant_scope(tenant_id):
            user = self.user(options)
            agents = _chosen(user, options["handles"])
            if not options["dry_run"]:
                agents = sorted(services.retire_agents(user, agents), key=lambda agent: agent.handle)
            if options["json"]:
                page = Page[AgentOut](results=[selectors.describe_agent(agent) for agent in agents])
        if options["json"]:
            self.print_json(page)
            return
        self.print_table(COLUMNS, [[agent.handle, _last_seen(agent), agent.display_name] for agent in agents])
        verb = "Would retire" if options["dry_run"] else "Retired"
        self.stdout.write(f"{verb} {len(agents) or 'no'} agent{'' if len(agents) == 1 else 's'} of @{user}.")


def _chosen(user: Account, handles: list[str]) -> list[Account]:
    if handles:
        return [agent for agent in selectors.access_own_agents(user, " ".join(handles)) if agent.is_active]
    services.lock_accounts()
    # Locked, so that an agent which wakes at this moment is either left out or retired before its call.
    return list(user.agents.filter(DORMANT).select_for_update(no_key=True).order_by("handle"))


def _last_seen(agent: Account) -> str:
    return age_in_words(agent.last_seen_at, " ago") if agent.last_seen_at else "never"
