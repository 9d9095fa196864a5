import html
import re
from datetime import timedelta

from django.db.models import F
from django.utils import timezone
from playwright.sync_api import expect

from boards import stops
from boards.history import away
from boards.models import Attendance, HistoryEntry
from compass.core.tenancy import tenant_scope
from compass.web.views import away as views
from tests.factories import AgentFactory, write_board
from tests.forge.factories import grant, pull_request
from tests.support.clients import eventually
from tests.usage.reports import report


def pass_time(minutes):
    back = timedelta(minutes=minutes)
    Attendance.objects.update(**{name: F(name) - back for name in ("present_at", "left_at", "returned_at")})
    HistoryEntry.objects.update(at=F("at") - back)


def finish(agent, title):
    write_board(agent, tasks=[{"key": title, "title": title, "state": "done"}])


def lines(response):
    """The address of each line, by its words."""
    found = re.findall(r'id="missed-\w+"><a class="nav" href="([^"]+)">.*?<b>(.*?)</b>', response.text)
    return {words: html.unescape(address) for address, words in found}


def test_the_summary_counts_each_thing_once_and_each_line_opens_its_entries(visitor, tenant, user, agent):
    pages, other = visitor(user), AgentFactory(owner=user)
    grant(user), finish(agent, "Before leaving"), pages.get("/")
    finish(agent, "One"), finish(other, "Two")
    write_board(other, tasks=[{"key": "r", "title": "Review", "refs": ["acme/api#7"]}])
    for number, gates in {7: ["conflicts", "merged"], 8: ["conflicts", "checks_failed"]}.items():
        for gate in gates:
            pull_request(tenant, f"acme/api#{number}", gate=gate, owner=agent)
    blocked = [{"key": key, "title": key, "state": "blocked"} for key in ("still", "freed")]
    write_board(agent, tasks=blocked, focus="still", halt={"kind": "blocked", "reason": "No disk"})
    write_board(agent, tasks=[{"key": "freed", "state": "active"}])
    with tenant_scope(tenant.pk):
        stops.record(other, "Its process died", "")
    pass_time(29)
    assert lines(pages.request("GET", "/", headers={"Compass-Refetch": "1"})) == {}
    pass_time(2)

    summary = lines(pages.get("/"))

    assert list(summary) == ["1 merged", "2 finished", "2 newly stuck", "1 stopped"]
    finish(agent, "After coming back")
    assert lines(pages.get("/")) == summary
    for words, address in summary.items():
        assert pages.request("GET", address).text.count('id="entry-') == int(words[0])


def test_what_is_newly_stuck_counts_once_and_until_it_comes_free_in_anyones_hands(api, visitor, tenant, user, agent):
    def stuck():
        return {line.news: line.total for line in away.summary(user, away.absence(user))}.get("stuck")

    heir, reviewer = AgentFactory(owner=user, handle="noor"), AgentFactory(owner=user)
    grant(user), write_board(agent, tasks=[{"key": "old", "title": "Stuck before", "state": "blocked"}])
    write_board(heir, halt={"kind": "blocked", "reason": "Halted before"})
    visitor(user).post("/attendance"), pass_time(60)
    for each in (agent, reviewer):
        write_board(each, tasks=[{"key": "a", "title": "Work", "refs": ["acme/api#7"]}])
    pull_request(tenant, gate="conflicts", owner=agent)
    assert stuck() == 1
    api(user).post("agents/mira/hand-over", {"to": "noor"})
    assert stuck() == 1
    pull_request(tenant, gate="merged")
    assert stuck() is None

    write_board(reviewer, halt={"kind": "awaiting_user", "reason": "Which lock?"})
    visitor(user).post("/attendance")
    assert stuck() == 1
    write_board(reviewer, clear_halt=True)
    assert stuck() is None


def test_the_cheapest_tasks_of_a_long_absence_are_added_up(api, visitor, user, agent, monkeypatch):
    monkeypatch.setattr(views, "DEAREST_SHOWN", 1)
    for key, tokens in {"a": 100_000, "b": 900_000, "c": 200_000}.items():
        write_board(agent, tasks=[{"key": key, "title": f"Task {key}"}], focus=key)
        report(api(agent), conversation=key, output=tokens)
    page = visitor(user).get("/history/spent", since="1h").text
    assert re.findall(r"Task \w", page) == ["Task b"]
    assert re.search(r"\$4\.50</span> on 2 more tasks", page)


def test_what_was_spent_is_that_of_the_absence_and_opens_by_task(api, visitor, user, agent):
    pages = visitor(user)
    write_board(agent, tasks=[{"key": "a", "title": "Lock the period"}], focus="a")
    pages.get("/"), pass_time(60)
    for minutes in (120, 20):
        report(api(agent), at=timezone.now() - timedelta(minutes=minutes), output=100_000)
    ((words, address),) = lines(pages.get("/")).items()
    assert "$1.50" in words
    assert re.search(r"\$1\.50.*Lock the period", pages.request("GET", address).text)


def test_a_summary_gives_way_to_the_next_only_once_it_was_seen(visitor, user, agent):
    def finished():
        return [title for line in away.summary(user, away.absence(user)) for _, title in line.examples]

    pages = visitor(user)
    pages.post("/attendance"), finish(agent, "Night"), pass_time(400)
    pages.post("/attendance"), finish(agent, "Breakfast"), pass_time(40)
    pages.post("/attendance", {"in_the_inbox": "true"})
    assert finished() == ["Breakfast", "Night"]
    finish(agent, "Lunch"), pass_time(40)
    assert finished() == ["Lunch"]
    pages.post("/do/inbox/put-summary-away")
    assert away.absence(user) is None


def test_an_unattended_tab_is_no_presence_and_the_summary_moves_nothing(open_page, user, agent):
    write_board(agent, halt={"kind": "awaiting_user", "reason": "Which lock?"})
    page = open_page(user, "/")
    item = page.locator("#items > li")
    with page.expect_response("**/attendance"):
        item.hover(), item.hover(position={"x": 200, "y": 10})
    place = item.bounding_box()

    pass_time(45), finish(agent, "Lock the period")
    expect(page.locator("#missed")).to_contain_text("1 finished")
    assert abs(item.bounding_box()["y"] - place["y"]) < 2
    assert Attendance.objects.get().present_at < timezone.now() - timedelta(minutes=40)

    page.clock.set_system_time(timezone.now() + timedelta(minutes=45))
    page.keyboard.press("j")
    eventually(lambda: Attendance.objects.get().summary_seen)
    page.keyboard.press("w")
    expect(page.locator("#missed")).to_have_count(0)
    page.keyboard.press("g"), page.keyboard.press("h")
    expect(page.locator("#timeline")).to_contain_text("Finished Lock the period")
