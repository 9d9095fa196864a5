"""The words and tables that the page, the Markdown and the scheduled copy share. All of it is plain text."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

from boards.report.days import midnight
from boards.report.schemas import Figures, IssueFigures, Report, ReportTotals, Waited
from boards.usage.amounts import cost_in_words, short_count
from boards.usage.schemas import Spent
from boards.usage.selectors import added_up
from compass.core.ages import duration_in_words

SHOWN_ISSUES = 100
SHOWN_AGENTS = 50
SHOWN_IN_A_LINE = 4
NOTHING = "\N{EN DASH}"

PARTIES = {"people": "people", "ci": "CI", "agents": "other agents", "external": "something else"}


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    """The first cell of each names it, and the others are figures."""


def period(report: Report) -> str:
    """Such as `Mar 2 to Mar 8, 2026`."""
    if not report.days:
        return "An empty period"
    first, last = report.days[0].date, report.days[-1].date
    start = "" if first == last else f"{day(first)}{f', {first.year}' * (first.year != last.year)} to "
    return f"{start}{day(last)}, {last.year}"


def clock(report: Report) -> str:
    """Such as `Europe/Berlin time, up to 14:30 on Mar 8`. It names only the ends that are not at midnight."""
    zone = ZoneInfo(report.tz)
    parts = [f"{report.tz} time"]
    for word, moment in (("from", report.since), ("up to", report.until)):
        if moment != midnight((local := moment.astimezone(zone)).date(), zone):
            parts.append(f"{word} {local:%H:%M} on {day(local)}")
    return ", ".join(parts)


def day(when: date) -> str:
    return f"{when:%b} {when.day}"


def weekday(when: date) -> str:
    return f"{when:%a} {day(when)}"


def summary(report: Report) -> list[str]:
    """Returns a sentence for each total that there is."""
    totals = report.totals
    lines = [f"{counted(totals.merged, 'pull request')} merged and {counted(totals.finished, 'task')} finished."]
    if totals.median_seconds_to_merge is not None:
        times = filter(None, [f"{duration(totals.median_seconds_to_merge)} at the median", slow_merges(totals)])
        lines.append(f"From start to merge: {', '.join(times)}.")
    if waited := waits(totals.waited_seconds):
        lines.append(f"Work waited {waited}.")
    if totals.spent:
        estimate = "" if totals.spent.cost_usd is None else ", estimated at list prices"
        lines.append(f"Cost{estimate}: {cost_in_words(totals.spent)}.")
    return lines


def slow_merges(totals: ReportTotals) -> str:
    """Empty with too few merges for it to mean anything."""
    slow = totals.p90_seconds_to_merge
    return f"90% within {duration(slow)}" if slow is not None and totals.merged >= 10 else ""


def waits(waited: Waited) -> str:
    return ", ".join(f"{hours(seconds)} on {PARTIES[party]}" for party, seconds in waited if seconds)


def left_out(report: Report) -> list[str]:
    """Adds to the report's own cuts those of a page or a document, which is shorter."""
    lists = (("issues", report.issues, SHOWN_ISSUES), ("agents", report.agents, SHOWN_AGENTS))
    cuts = [f"{len(rows) - shown:,} more {name}" for name, rows, shown in lists if len(rows) > shown]
    return [*report.left_out, *([f"The CSV has {' and '.join(cuts)}."] if cuts else [])]


def issue_facts(issue: IssueFigures) -> list[str]:
    facts = [some(issue.agents)]
    if issue.finished > 1:
        facts.append(f"{issue.finished} tasks")
    if issue.median_seconds_to_merge is not None:
        facts.append(f"{duration(issue.median_seconds_to_merge)} to merge")
    if issue.spent:
        facts.append(cost_in_words(issue.spent, brief=True))
    return facts


def by_agent(report: Report, *, brief: bool = False) -> Table:
    """With `brief`, the agents that merged and finished nothing share one row."""
    rows: list[tuple[str, Figures]] = [(row.agent, row) for row in report.agents[:SHOWN_AGENTS]]
    others = [row for _, row in rows if not (row.merged or row.finished)]
    if brief and 1 < len(others) < len(rows):
        spent = [row.spent for row in others if row.spent]
        waited = {party: sum(getattr(row.waited_seconds, party) for row in others) for party in PARTIES}
        together = Figures(spent=added_up(spent) if spent else None, waited_seconds=Waited(**waited))
        rows[-len(others) :] = [(f"{len(others)} others", together)]
    return _table(report, "Agent", rows)


def by_day(report: Report) -> Table:
    return _table(report, "Day", ((weekday(row.date), row) for row in report.days))


def by_model(report: Report) -> Table:
    rows = [[row.model, short_count(row.spent.tokens), cost(row.spent)] for row in report.models]
    return Table(["Model", "Tokens", "Cost"], rows)


def parties(waited: Waited) -> list[str]:
    """Returns the fields of `Waited` that are worth a column."""
    return [party for party, seconds in waited if seconds or party != "external"]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str]) -> str:
    more = len(names) - SHOWN_IN_A_LINE
    return ", ".join(names[:SHOWN_IN_A_LINE]) + (f" and {more} more" if more > 0 else "")


def duration(seconds: int | None) -> str:
    return NOTHING if seconds is None else duration_in_words(seconds)


def hours(seconds: float) -> str:
    """For a sum over agents, where days would read as time on the calendar."""
    if not seconds:
        return NOTHING
    if seconds < 3570:
        return f"{max(1, round(seconds / 60))} min"
    return f"{seconds / 3600:.2g} h" if seconds < 36_000 else f"{seconds / 3600:,.0f} h"


def cost(spent: Spent | None) -> str:
    return cost_in_words(spent, brief=True) if spent else NOTHING


def _table(report: Report, heading: str, rows: Iterable[tuple[str, Figures]]) -> Table:
    shown, has_cost = parties(report.totals.waited_seconds), report.totals.spent is not None
    headings = ["Merged", "Finished", "To merge", *(f"On {PARTIES[party]}" for party in shown), *["Cost"] * has_cost]
    cells = [
        [
            *(name, f"{row.merged:,}", f"{row.finished:,}", duration(row.median_seconds_to_merge)),
            *(hours(getattr(row.waited_seconds, party)) for party in shown),
            *[cost(row.spent)] * has_cost,
        ]
        for name, row in rows
    ]
    return Table([heading, *headings], cells)
