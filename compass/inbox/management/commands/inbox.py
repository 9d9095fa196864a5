from typing import Any

from django.core.management import CommandParser

from compass.accounts.management.base import UserCommand
from compass.accounts.management.tables import Cell, Column, Styled
from compass.core.ages import age_in_words
from compass.core.tenancy import tenant_scope
from compass.inbox import selectors
from compass.inbox.priority import by_priority
from compass.inbox.schemas import Inbox, InboxQuery, InboxScope, Item

COLUMNS = [Column("kind"), Column("agent"), Column("waited", dropped=1), Column("ref", dropped=2), Column("what")]


class Command(UserCommand):
    help = "List what waits on a user."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--team", action="store_true", help="list the items of the fleets shared with the user")

    def run(self, tenant_id: int, options: dict[str, Any]) -> None:
        query = InboxQuery(scope=InboxScope.TEAM if options["team"] else InboxScope.MINE)
        with tenant_scope(tenant_id):
            user = self.user(options)
            items = selectors.matching(user, query)
        if options["json"]:
            self.print_json(Inbox(results=items))
        elif items:
            self.print_table(COLUMNS, [_row(item) for item in by_priority(items)])
        else:
            suffix = "'s team" if options["team"] else ""
            self.stdout.write(f"Nothing waits on @{user}{suffix}.")


def _row(item: Item) -> list[Cell]:
    return [
        Styled(item.kind, "yellow" if item.urgent else ""),
        Styled(item.agent, "dim" if item.agent_offline else "bold"),
        age_in_words(item.since),
        item.ref or "",
        f"{item.title} ({item.detail})" if item.detail else item.title,
    ]
