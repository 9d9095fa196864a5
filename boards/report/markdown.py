"""A report as Markdown, to paste into an update."""

import re
from itertools import groupby
from urllib.parse import quote

from boards.report import wording
from boards.report.schemas import IssueFigures, Report
from compass.core.fence import one_line

# An underscore inside a word is no markup, and nor is a price. `://` and `www.` would each start a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&]|\$(?!\d)|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+#=]", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")


def as_markdown(report: Report) -> str:
    blocks = [f"# Report: {wording.period(report)}", "\n".join(f"- {line}" for line in wording.summary(report))]
    for merged, issues in groupby(report.issues[: wording.SHOWN_ISSUES], lambda issue: bool(issue.merged)):
        blocks += ["## Merged" if merged else "## Finished without a merge", "\n".join(map(_issue, issues))]
    if report.agents:
        blocks += ["## By agent", _table(wording.by_agent(report, brief=True))]
    if report.agents and len(report.days) > 1:
        blocks += ["## By day", _table(wording.by_day(report))]
    if report.models:
        blocks += ["## By model", _table(wording.by_model(report))]
    notes = [
        *wording.left_out(report),
        f"{wording.clock(report)}.",
        *["An agent's waits that overlap count once."] * bool(report.agents),
    ]
    return "\n\n".join([*blocks, " ".join(notes)]) + "\n"


def _issue(issue: IssueFigures) -> str:
    merged = [_link(each.ref, each.url) for each in issue.pull_requests if each.ref != issue.ref]
    facts = [*([wording.some(merged)] if merged else []), *map(_text, wording.issue_facts(issue))]
    ref = f"{_link(issue.ref, issue.url)} " if issue.ref else ""
    return f"- {ref}{_text(issue.title)} ({'; '.join(facts)})"


def _table(table: wording.Table) -> str:
    rows = [[_text(name), *figures] for name, *figures in table.rows]
    widths = [max(map(len, column)) for column in zip(table.headings, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return "\n".join(
        f"| {' | '.join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])])} |"
        for name, *figures in (table.headings, rule, *rows)
    )


def _link(ref: str, url: str | None) -> str:
    return f"[{_text(ref)}]({quote(url, safe=':/%#?=')})" if url else _text(ref)


def _text(text: str) -> str:
    """Returns anyone's text so that it shows as it is, and mentions nobody wherever it is pasted."""
    escaped = _MARKUP.sub(r"\\\g<0>", one_line(text).strip())
    return _LIST_NUMBER.sub(r"\1\\\2", escaped).replace("@", "@\N{WORD JOINER}")
