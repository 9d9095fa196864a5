from typing import Any

from django.core.management import CommandParser

from boards.report import selectors
from boards.report.markdown import as_markdown
from boards.report.schemas import ReportQuery, ReportScope
from boards.report.spreadsheet import as_csv
from compass.accounts.management.base import UserCommand
from compass.core.tenancy import tenant_scope

WRITERS = {"markdown": as_markdown, "csv": as_csv}


class Command(UserCommand):
    help = "Print what a user's fleet finished, merged, waited for and spent in a period."

    def add_arguments(self, parser: CommandParser) -> None:
        moment = "a time, a date, today, yesterday, or a span such as 7d"
        parser.add_argument("--since", metavar="WHEN", help=f"{moment}; default: a week before --until")
        parser.add_argument("--until", metavar="WHEN", help="in the same forms, a date included whole; default: now")
        parser.add_argument("--tz", metavar="ZONE", help="the time zone of days, such as Europe/Berlin; default: UTC")
        parser.add_argument("--agent", action="append", help="only this agent; repeat it or use commas for several")
        parser.add_argument("--mine", action="store_true", help="leave out the agents of other owners")
        formats = [*WRITERS, "json"]
        parser.add_argument("--format", type=str.lower, choices=formats, default="markdown", help="default: markdown")

    def run(self, tenant_id: int, options: dict[str, Any]) -> None:
        given = {name: options[name] for name in ("since", "until", "tz", "agent")}
        query = ReportQuery.parse({**given, "scope": ReportScope.MINE if options["mine"] else ReportScope.ALL})
        with tenant_scope(tenant_id):
            report = selectors.report(self.user(options), query)
        if options["json"] or options["format"] == "json":
            self.print_json(report)
        else:
            self.stdout.write(WRITERS[options["format"]](report), ending="")
