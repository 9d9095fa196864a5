import csv
import io
import json
import re
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone
from markdown_it import MarkdownIt
from playwright.sync_api import expect

from compass.core.errors import InvalidArgument
from compass.inbox.models import Destination, ReportSchedule
from tests.factories import AgentFactory
from tests.report.entries import done, merged, waited
from tests.support.threads import elsewhere
from tests.usage.reports import report
from tests.web.accessibility import violations
from tests.web.test_inert_text import MARKUP

TITLES = [
    *(
        MARKUP,
        "**bold** _it_ `code` ~~gone~~ a_b &amp; \\",
        "# Heading",
        "1. First",
        "- item",
        "> quote",
        "a | b",
        "---",
    ),
    *("=SUM(A1)", "+1", "-1", "@cmd", " =1", "a;=1+1", 'a;"=1', "\uff1d1", "https://example.com www.example.com"),
]


@pytest.fixture
def compass(tenant, user):
    def run(line):
        out = io.StringIO()
        elsewhere(lambda: call_command("report", *line.split(), tenant=tenant.slug, user=user.handle, stdout=out))
        return out.getvalue()

    return run


@pytest.fixture
def week(api, agent, time_machine):
    time_machine.move_to("2030-01-09T12:00Z", tick=False)
    task = done(agent, "2030-01-07T23:30Z", "Lock the period", "acme/api#1")
    merged(agent, "2030-01-07T22:30Z", started="2030-01-07T19:10Z", task_ref="acme/api#1", task_id=task.task_id)
    waited(agent, "2030-01-07T20:00Z", "2030-01-07T21:30Z")
    report(api(agent), at="2030-01-07T20:00Z", output=100_000)
    report(api(agent), at="2030-01-08T20:00Z", model="our-coder", output=2000)


def test_the_markdown_is_an_update_that_can_be_pasted(compass, week, agent):
    lines = compass("--since 2030-01-07 --until 2030-01-08 --tz europe/berlin").replace(agent.handle, "mira")
    assert [re.sub(r" {2,}", " ", line) for line in lines.splitlines() if line and "---" not in line] == [
        "# Report: Jan 7 to Jan 8, 2030",
        "- 1 pull request merged and 1 task finished.",
        "- From start to merge: 3 h 20 min at the median.",
        "- Work waited 1.5 h on people.",
        "- Cost, estimated at list prices: $1.50 + 2k tokens with no price.",
        "## Merged",
        "- [acme/api#1](https://github.com/acme/api/issues/1) Lock the period "
        "([acme/api#7](https://github.com/acme/api/issues/7); mira; 3 h 20 min to merge)",
        "## By agent",
        "| Agent | Merged | Finished | To merge | On people | On CI | On other agents | Cost |",
        "| mira | 1 | 1 | 3 h 20 min | 1.5 h | \u2013 | \u2013 | $1.50+ |",
        "## By day",
        "| Day | Merged | Finished | To merge | On people | On CI | On other agents | Cost |",
        "| Mon Jan 7 | 1 | 0 | 3 h 20 min | 1.5 h | \u2013 | \u2013 | $1.50 |",
        "| Tue Jan 8 | 0 | 1 | \u2013 | \u2013 | \u2013 | \u2013 | no price |",
        "## By model",
        "| Model | Tokens | Cost |",
        "| claude-sonnet-4-5 | 100k | $1.50 |",
        "| our-coder | 2k | no price |",
        "Europe/Berlin time. An agent's waits that overlap count once.",
    ]


def test_in_markdown_agents_that_finished_nothing_share_a_row(compass, api, user, week):
    for number in range(2):
        waited(idle := AgentFactory(owner=user), "2030-01-08T01:00Z", "2030-01-08T02:00Z", "ci")
        report(api(idle), conversation=str(number), at="2030-01-08T01:00Z", output=100_000)
    text = re.sub(" +", " ", compass("--since 2d"))
    assert "| 2 others | 0 | 0 | \u2013 | \u2013 | 2 h | \u2013 | $3.00 |" in text
    assert "UTC time, from 12:00 on Jan 7, up to 12:00 on Jan 9." in text


def test_the_command_the_file_and_the_api_agree(compass, api, visitor, user, week):
    assert json.loads(compass("--since 3d --format JSON")) == api(user).get("report", since="3d")
    saved = visitor(user).get("/report.csv", since="2030-01-07", until="2030-01-08")
    assert saved.headers["Content-Disposition"] == 'attachment; filename="compass-report-2030-01-07-to-2030-01-08.csv"'
    assert saved.content == compass("--since 2030-01-07 --until 2030-01-08 --format csv").encode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(saved.content.decode("utf-8-sig"))))
    assert [(row["section"], row["merged"], row["median_hours_to_merge"], row["cost_usd"]) for row in rows] == [
        *(("total", "1", "3.33", "1.5000"), ("day", "1", "3.33", "1.5000"), ("day", "0", "", "no price")),
        *(("agent", "1", "3.33", "1.5000"), ("issue", "1", "3.33", "")),
        *(("model", "", "", "1.5000"), ("model", "", "", "no price")),
    ]
    with pytest.raises(InvalidArgument, match="span such as"):
        compass("--since lately")


def test_titles_stay_text_in_markdown_and_no_cell_is_a_formula(compass, agent, time_machine):
    time_machine.move_to("2030-01-09")
    for title in [*TITLES, "\t=1\r\n=2\x1b[2J"]:
        done(agent, "2030-01-08T00:00Z", title)
    listed = compass("").partition("## Finished without a merge")[2].partition("## By agent")[0]
    tokens = MarkdownIt("commonmark").enable(["strikethrough", "table"]).parse(listed)
    assert {token.tag for token in tokens} == {"ul", "li", "p", ""}
    inline = [token.children for token in tokens if token.children]
    assert {child.type for children in inline for child in children} == {"text"}
    shown = [child.content.removesuffix(f" ({agent.handle})").replace("\u2060", "") for (child,) in inline]
    assert shown[::-1] == [*map(str.strip, TITLES), "=1  =2 [2J"]
    assert not re.search(r"@cmd|https://|www\.", listed)
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(compass("--format csv")), delimiter=delimiter) for cell in row]
        assert [cell for cell in cells if re.match("[\\s]*[-=+@\uff1d]", cell)] == []


def test_an_open_page_does_not_make_the_report_again_and_a_bad_period_keeps_the_form(visitor, user, week):
    person = visitor(user)
    assert "Lock the period" in person.get("/report").text
    assert "Lock the period" not in person.request("GET", "/report", headers={"Compass-Refetch": "1"}).text
    refused = person.get("/report", since="2030-01-08", until="2030-01-01")
    assert (refused.status_code, "is before since" in refused.text, 'value="2030-01-08"' in refused.text) == (
        400,
        True,
        True,
    )


def test_a_person_reads_copies_saves_and_schedules_it_in_their_own_time_zone(open_page, api, user, agent):
    noon = (timezone.now() - timedelta(days=3)).replace(hour=12)
    done(agent, noon, MARKUP), merged(agent, noon, started=noon - timedelta(hours=2))
    report(api(agent), model="our-coder", output=2000)
    Destination.objects.create(user=user, label="ntfy://team")
    options = {"timezone_id": "Pacific/Auckland", "permissions": ["clipboard-read"]}
    page = open_page(user, "/", **options)
    page.keyboard.type("gp")
    page.wait_for_selector("body[data-live]:has(#report)")
    expect(page.locator("#by-issue")).to_contain_text("<script>ran=1")
    expect(page.locator(".totals")).to_contain_text("no price")
    page.get_by_text("The same by day").click()
    day = noon + timedelta(days=1)
    expect(page.get_by_role("row", name=f"{day:%a %b} {day.day} 1 1 2 h")).to_be_visible()
    assert violations(page) == []

    page.keyboard.press("m")
    expect(page.locator("#copied")).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert (copied.startswith("# Report: "), "Pacific/Auckland" in copied) == (True, True)
    with page.expect_download() as download:
        page.get_by_role("link", name="Save as CSV").click()
    assert "Pacific/Auckland" in download.value.path().read_text()

    page.get_by_label("How often").select_option("Weekly")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#copies")).to_contain_text("8:00 AM, for days in Pacific/Auckland")
    assert (ReportSchedule.objects.get().every, page.evaluate("window.ran")) == ("week", None)
    expect(page.locator("#by-day table")).to_be_visible()

    page.get_by_label("First day").fill(str(day.date() + timedelta(days=1)))
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#by-issue")).to_have_count(0)
