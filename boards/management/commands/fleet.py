from operator import attrgetter
from typing import Any

from django.core.management import CommandParser

from boards import summaries
from boards.inputs import RosterQuery
from boards.roster import as_tree, roster
from boards.schemas import Roster, RosterEntry
from compass.accounts.management.base import UserCommand
from compass.accounts.management.tables import Cell, Column, Styled
from compass.accounts.models import Account
from compass.accounts.presence import Presence
from compass.core.ages import age_in_words
from compass.core.tenancy import tenant_scope

COLUMNS = [
    Column("agent"),
    Column("owner", dropped=5),
    Column("presence"),
    Column("state", dropped=1),
    Column("tasks", dropped=4),
    Column("waits", dropped=2),
    Column("updated", dropped=3),
    Column("focus"),
]

_COLOURS = {Presence.WORKING: "green", Presence.WAITING: "yellow", Presence.OFFLINE: "dim"}
_DEEPEST_INDENT = 3


class Command(UserCommand):
    help = "List the agents that a user can see."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--dormant", action="store_true", help="list the dormant agents in place of those in use")

    def run(self, tenant_id: int, options: dict[str, Any]) -> None:
        dormant = options["dormant"]
        with tenant_scope(tenant_id):
            user = self.user(options)
            entries, left_out = _whole_roster(user, dormant=dormant), 0 if dormant else summaries.dormant_count(user)
        if options["json"]:
            self.print_json(Roster(results=entries))
            return
        tree = as_tree(entries, attrgetter("handle"), attrgetter("parent"))
        self.print_table(COLUMNS, [_row(entry, depth, user) for depth, entry in tree])
        if not entries:
            self.stdout.write(f"@{user} has no {'dormant agents' if dormant else 'agents in use'}.")
        if left_out:
            self.stdout.write(f"{left_out} dormant, which --dormant lists.")


def _whole_roster(user: Account, *, dormant: bool) -> list[RosterEntry]:
    pages = [roster(user, RosterQuery(dormant=dormant, limit=5000)).parsed()]
    while cursor := pages[-1].next:
        pages.append(roster(user, RosterQuery(dormant=dormant, limit=5000, cursor=cursor)).parsed())
    return [entry for page in pages for entry in page.results]


def _row(entry: RosterEntry, depth: int, user: Account) -> list[Cell]:
    board = entry.board
    focus = " ".join(filter(None, [board.focus.primary_ref, board.focus.title])) if board.focus else ""
    return [
        Styled("  " * min(depth, _DEEPEST_INDENT) + entry.handle, "bold"),
        "" if entry.owner == user.handle else entry.owner,
        Styled(entry.presence, _COLOURS.get(entry.presence, "")),
        _state(entry),
        str(board.task_count or ""),
        Styled(str(board.waiting_on_operator + board.open_asks or ""), "yellow"),
        age_in_words(board.written_at, " ago") if board.written_at else "never",
        ": ".join(filter(None, [focus, entry.activity])),
    ]


def _state(entry: RosterEntry) -> Styled:
    if entry.stopped:
        return Styled("stopped", "red")
    if halt := entry.board.halt:
        return Styled(halt.kind, {"blocked": "red", "done": "green"}.get(halt.kind, "yellow"))
    return Styled("stale" if entry.board.stale else "", "yellow")
