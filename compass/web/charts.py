"""Lays out bar charts by day, which `partials/chart.html` draws as SVG.

Positions are percentages, so a chart takes any width while its text keeps its size.
"""

from collections.abc import Callable, Sequence
from datetime import date
from math import ceil, floor, log10
from typing import NamedTuple

from boards.report import wording

MOST_LABELS = 7
_FILLED = 0.72
"""The share of a day's width that its bars take."""
_WIDEST_DAY = 100 / 5
_LOWEST_BAR = 1.0


class Series(NamedTuple):
    name: str
    tone: str
    values: Sequence[float]


class Bar(NamedTuple):
    tone: str
    x: float
    y: float
    width: float
    height: float


class Column(NamedTuple):
    x: float
    middle: float
    label: str
    tooltip: str
    bars: list[Bar]
    is_marked: bool


class Chart(NamedTuple):
    title: str
    series: Sequence[Series]
    lines: list[tuple[int, str]]
    """The height and label of each line of the grid."""
    column_width: float
    columns: list[Column]
    mark: str
    """What a marked day has that no bar can show."""


def bar_chart(
    title: str,
    dates: Sequence[date],
    series: Sequence[Series],
    tooltips: Sequence[str],
    label: Callable[[float], str],
    *,
    stacked: bool = False,
    mark: str = "",
    marked: Sequence[bool] = (),
) -> Chart:
    """`label` writes a value on the axis."""
    by_day = list(zip(*(each.values for each in series), strict=True))
    step = _round_up(max(sum(values) if stacked else max(values) for values in by_day) / 2)
    width, every = 100 / len(dates), _days_between_labels(len(dates))
    filled = min(width, _WIDEST_DAY) * _FILLED
    columns = []
    for place, (day, values) in enumerate(zip(dates, by_day, strict=True)):
        middle, bars, below = (place + 0.5) * width, [], 0.0
        for number, (each, value) in enumerate(zip(series, values, strict=True)):
            if value:
                height, share = max(value / step * 50, _LOWEST_BAR), filled if stacked else filled / len(series)
                left = middle - filled / 2 + (0 if stacked else number * share)
                bars.append(Bar(each.tone, left, 100 - below - height, share, height))
                below += height * stacked
        name = (f"{day:%a}" if len(dates) <= 7 else wording.day(day)) if place % every == every // 2 else ""
        tooltip = f"{wording.weekday(day)}: {tooltips[place]}"
        columns.append(Column(place * width, middle, name, tooltip, bars, bool(marked) and marked[place]))
    lines = [(100 - 50 * steps, label(step * steps)) for steps in range(3)]
    return Chart(title, series, lines, width, columns, mark if any(marked) else "")


def _round_up(value: float) -> float:
    """Returns a round whole number that is no less."""
    power = 10 ** floor(log10(max(value, 1)))
    return float(next(size for each in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if (size := floor(each * power)) >= value))


def _days_between_labels(days: int) -> int:
    """A date is wider than a weekday's name, so fewer of them fit."""
    return 1 if days <= MOST_LABELS else ceil(days / (MOST_LABELS - 2))
