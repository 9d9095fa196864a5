"""The report of a period, its files, and the action that schedules a copy."""

from datetime import date, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from boards.report import selectors, wording
from boards.report.markdown import as_markdown
from boards.report.schemas import Report, ReportQuery
from boards.report.spreadsheet import as_csv
from compass.accounts.sessions import signed_in
from compass.core.errors import InvalidArgument
from compass.core.rest import parse_query
from compass.inbox import reports as copies
from compass.web import report_charts
from compass.web.forms import filled_in, success
from compass.web.layout import Layout
from compass.web.request import SignedInRequest
from compass.web.time_zones import zone_of


class Preset(NamedTuple):
    label: str
    since: str
    until: str | None = None


@require_safe
@never_cache
@signed_in
def report(request: SignedInRequest) -> HttpResponse:
    layout, zone = Layout.for_user(request.user), zone_of(request)
    context: dict[str, Any] = {"layout": layout, "zone": zone.key, "copies": copies.of_user(request.user)}
    context["sees_other_fleets"] = any(agent.owner_id != request.user.pk for agent in layout.fleet)
    try:
        query = _query(request)
    except InvalidArgument as refusal:  # The form stays, so that the dates can be put right.
        context |= {"presets": _presets(zone), "problem": refusal.detail}
        context["dates"] = request.GET.get("since", ""), request.GET.get("until", "")
        return render(request, "web/report.html", context, status=200 if _is_an_update(request) else 400)
    context |= {"query": query, "presets": _presets(query.zone), "dates": _dates(query)}
    # An open page fetches itself up to twice a second. A report is too much work for that, and is read as a document.
    if not _is_an_update(request):
        context |= _body(selectors.report(request.user, query))
    return render(request, "web/report.html", context)


@require_safe
@never_cache
@signed_in
def csv_file(request: SignedInRequest) -> HttpResponse:
    query = _query(request)
    name = "compass-report-{}-to-{}.csv".format(*_dates(query))
    # Without the byte order mark, Excel reads the file in the machine's old code page.
    content = as_csv(selectors.report(request.user, query)).encode("utf-8-sig")
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(content, content_type="text/csv; charset=utf-8", headers=headers)


@require_POST
@signed_in
def schedule_copy(request: SignedInRequest, destination_id: int) -> HttpResponse:
    new = copies.NewSchedule.parse({**filled_in(request.POST, "every", "scope"), "tz": zone_of(request).key})
    copies.schedule(request.user, destination_id, new)
    return success("Saved.")


def _is_an_update(request: SignedInRequest) -> bool:
    return "Compass-Refetch" in request.headers


def _query(request: SignedInRequest) -> ReportQuery:
    """By default, today and the six whole days before it, in the viewer's time zone."""
    given = request.GET.copy()
    given["tz"] = given.get("tz", "").strip() or zone_of(request).key
    query = parse_query(ReportQuery, given)
    return query if query.since or query.until else query.model_copy(update={"since": _presets(query.zone)[0].since})


def _presets(zone: ZoneInfo) -> list[Preset]:
    today = timezone.localdate(timezone=zone)

    def back(days: int) -> str:
        return str(today - timedelta(days=days))

    return [
        Preset("7 days", back(6)),
        Preset("30 days", back(29)),
        Preset("Today", "today"),
        Preset("Yesterday", "yesterday", "yesterday"),
        Preset("This week", back(today.weekday()), back(today.weekday() - 6)),
        Preset("Last week", back(today.weekday() + 7), back(today.weekday() + 1)),
    ]


def _dates(query: ReportQuery) -> tuple[date, date]:
    """Returns the first and the last day that the query names."""
    since, until = query.period()
    until = until or timezone.now()
    first, last = since or until - selectors.DEFAULT_LENGTH, until - timedelta.resolution
    return first.astimezone(query.zone).date(), last.astimezone(query.zone).date()


def _body(report: Report) -> dict[str, Any]:
    totals = report.totals
    return {
        "report": report,
        "period": wording.period(report),
        "clock": wording.clock(report),
        "median": wording.duration(totals.median_seconds_to_merge),
        "slow": wording.slow_merges(totals),
        "on_people": wording.hours(totals.waited_seconds.people),
        "other_waits": wording.waits(totals.waited_seconds.model_copy(update={"people": 0, "external": 0})),
        "charts": list(report_charts.charts(report)),
        "by_day": wording.by_day(report),
        "by_agent": wording.by_agent(report),
        "by_model": wording.by_model(report),
        "issues": [(each, wording.issue_facts(each)) for each in report.issues[: wording.SHOWN_ISSUES]],
        "left_out": wording.left_out(report),
        "markdown": as_markdown(report),
    }
