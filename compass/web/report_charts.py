"""The charts of a report. Each is left out if it would be empty."""

from collections.abc import Iterator

from boards.report import wording
from boards.report.schemas import Report, Waited
from boards.usage.amounts import cost_in_words, short_count
from compass.web.charts import Chart, Series, bar_chart

_TONES = {"people": "warn", "ci": "quiet", "agents": "accent", "external": "bad"}


def charts(report: Report) -> Iterator[Chart]:
    days, totals, dates = report.days, report.totals, [day.date for day in report.days]
    if len(days) < 2:
        return
    if totals.merged or totals.finished:
        merged = Series("merged", "merged", [day.merged for day in days])
        finished = Series("finished", "good", [day.finished for day in days])
        tooltips = [f"{day.merged:,} merged, {day.finished:,} finished" for day in days]
        yield bar_chart("Merged and finished", dates, [merged, finished], tooltips, _count)
    if totals.median_seconds_to_merge is not None:
        medians = [day.median_seconds_to_merge for day in days]
        unit, size = _unit(max(seconds or 0 for seconds in medians))
        series = [Series("median", "accent", [(seconds or 0) / size for seconds in medians])]
        tooltips = list(map(wording.duration, medians))
        yield bar_chart("From start to merge", dates, series, tooltips, lambda value: f"{_count(value)} {unit}")
    if totals.waited_seconds != Waited():
        yield _waits(report)
    if totals.spent:
        series = [Series("at list prices", "good", [(day.spent and day.spent.cost_usd) or 0 for day in days])]
        tooltips = [cost_in_words(day.spent) if day.spent else wording.NOTHING for day in days]
        unpriced = [bool(day.spent and day.spent.unpriced_tokens) for day in days]
        yield bar_chart(
            "Cost", dates, series, tooltips, lambda value: f"${_count(value)}", mark="no price", marked=unpriced
        )


def _waits(report: Report) -> Chart:
    waited = [dict(day.waited_seconds) for day in report.days]
    unit, size = _unit(max(sum(day.values()) for day in waited))
    series = [
        Series(wording.PARTIES[party], _TONES[party], [day[party] / size for day in waited])
        for party in wording.parties(report.totals.waited_seconds)
    ]
    tooltips = [wording.waits(day.waited_seconds) or wording.NOTHING for day in report.days]
    dates = [day.date for day in report.days]
    return bar_chart("Waited on", dates, series, tooltips, lambda value: f"{_count(value)} {unit}", stacked=True)


def _unit(most_seconds: int) -> tuple[str, int]:
    return ("min", 60) if most_seconds <= 3600 else ("h", 3600)


def _count(value: float) -> str:
    return short_count(round(value))
