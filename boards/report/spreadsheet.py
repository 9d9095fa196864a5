"""A report as CSV: one table, whose first column says what each row is about."""

import csv
import re
from collections.abc import Iterator, Mapping
from io import StringIO

from boards.report.schemas import Figures, Report, Results, Waited
from boards.report.wording import clock
from boards.usage.schemas import Spent
from compass.core.fence import one_line

COLUMNS = [
    *("section", "key", "title", "agents", "pull_requests", "merged", "finished", "median_hours_to_merge"),
    *(f"hours_waited_on_{party}" for party in Waited.model_fields),
    *("cost_usd", "tokens", "unpriced_tokens"),
]

# Where a comma marks decimals, a spreadsheet splits a line at each semicolon, and a cell starts there too.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])""")

Row = Mapping[str, object]


def as_csv(report: Report) -> str:
    text = StringIO()
    writer = csv.DictWriter(text, COLUMNS)
    writer.writeheader()
    writer.writerows({column: _inert(cell) for column, cell in row.items()} for row in _rows(report))
    return text.getvalue()


def _rows(report: Report) -> Iterator[Row]:
    period = f"{report.since:%Y-%m-%dT%H:%M:%SZ}/{report.until:%Y-%m-%dT%H:%M:%SZ}"
    yield {"section": "total", "key": period, "title": clock(report), **_figures(report.totals)}
    yield from ({"section": "day", "key": row.date.isoformat(), **_figures(row)} for row in report.days)
    yield from ({"section": "agent", "key": row.agent, **_figures(row)} for row in report.agents)
    for issue in report.issues:
        lists = {"agents": " ".join(issue.agents), "pull_requests": " ".join(each.ref for each in issue.pull_requests)}
        yield {"section": "issue", "key": issue.ref, "title": issue.title, **lists, **_results(issue)}
    yield from ({"section": "model", "key": row.model, **_spent(row.spent)} for row in report.models)
    yield from ({"section": "left_out", "title": sentence} for sentence in report.left_out)


def _figures(row: Figures) -> Row:
    waited = {f"hours_waited_on_{party}": _hours(seconds) for party, seconds in row.waited_seconds}
    return {**_results(row), **waited}


def _results(row: Results) -> Row:
    to_merge = _hours(row.median_seconds_to_merge)
    return {"merged": row.merged, "finished": row.finished, "median_hours_to_merge": to_merge, **_spent(row.spent)}


def _spent(spent: Spent | None) -> Row:
    if spent is None:
        return {}
    cost = "no price" if spent.cost_usd is None else f"{spent.cost_usd:.4f}"
    return {"cost_usd": cost, "tokens": spent.tokens, "unpriced_tokens": spent.unpriced_tokens}


def _hours(seconds: int | None) -> str:
    return "" if seconds is None else f"{seconds / 3600:.2f}"


def _inert(cell: object) -> object:
    """A spreadsheet takes a cell that starts with an apostrophe for text."""
    return _FORMULA.sub(r"\1'", one_line(cell).strip()) if isinstance(cell, str) else cell
