"""The page of a pull request."""

import re

import pytest
from playwright.sync_api import expect

from compass.core import diffs
from compass.web import pull_requests
from forge.models import BranchRules, Grant
from tests.factories import write_board
from tests.fakes import faults
from tests.forge.steps import stored, sweep
from tests.web.accessibility import violations
from tests.web.console import forget_refusal
from tests.web.keyboard import confirm

MARKUP = '<img src=x onerror="alert(1)">'
PAGE = "/pull-requests/acme/api/1"


def test_the_page_calls_no_forge_and_its_parts_keep_all_text_as_text(
    tenant, reviewer, repo, log_storage, user, visitor
):
    pr = repo.open_pull_request(MARKUP, body=MARKUP, head="a<img>")
    first = pr.write({f"{MARKUP}\u202e.py": f"{MARKUP}\u200b\n"})
    pr.write({}, message=MARKUP), pr.add_thread(body=MARKUP, path=MARKUP), pr.review("bob", body=MARKUP)
    log_storage.write(run := pr.check(MARKUP, "failure"), f"{MARKUP}\u2066".encode())
    assert sweep(tenant) == []
    person = visitor(user)
    repo.fake.log.clear()
    shown = [person.get("/pull-requests/Acme/API/1").text]
    assert len(repo.fake.log) == 0
    parts = ["diff", "discussion", f"log?check_run_id={run.id}", f"news?head_sha={first}"]
    shown += [person.get(f"{PAGE}/{part}").text for part in parts]
    assert [("&lt;img" in text, "<img" in text) for text in shown] == [(True, False)] * 5
    assert re.findall(r"U\+(\w{4})</mark>", "".join(shown)) == ["202E", "200B", "2066"]

    Grant.objects.all().delete(), repo.fake.log.clear()
    addresses = [PAGE, *(f"{PAGE}/{part}" for part in parts), f"{PAGE}/merge?head_sha={first}", f"{PAGE}{'0' * 30}"]
    assert {person.get(address).status_code for address in addresses} == {404}
    assert len(repo.fake.log) == 0


@pytest.mark.parametrize(
    ("sizes", "folds"),
    [
        ({"a": 1500, "b": 1501, "c": 1999}, ["", "large", "large"]),
        ({"a": 1500, "b": 4000, "c": 1500, "d": 1500, "e": 501, "f": 500}, ["", "large*", "", "", "folded*", ""]),
        ({"uv.lock": 1, "web/package-lock.json": 1, "lock.py": 1}, ["generated*", "generated*", ""]),
    ],
)
def test_files_fold_by_name_and_size_and_those_past_the_budget_load_later(monkeypatch, sizes, folds):
    monkeypatch.setattr(pull_requests, "highlighted_rows", lambda files, **_: [""] * len(files))
    files = [diffs.between(path, None, "x\n" * size) for path, size in sizes.items()]
    shown = pull_requests.shown_files(files, pull_requests.WHOLE_PAGE)
    assert [each.why_folded + "*" * (each.rows is None) for each in shown] == folds


def test_a_stack_shows_what_lies_under_and_over_it_but_no_sibling(tenant, repo):
    for head, base in {"a": "main", "b": "a", "sibling": "a", "c": "b", "x": "main", "y": "x"}.items():
        repo.open_pull_request(head, head=head, base=base)
    assert sweep(tenant) == []
    assert [each.title for each in pull_requests.stack(stored("acme/api#2"))] == ["c", "b", "a"]


def test_merging_is_offered_unapproved_but_not_against_a_rule(tenant, reviewer, repo, user, visitor):
    pr, person = repo.open_pull_request(), visitor(user)

    def offer():
        assert sweep(tenant, full=True) == []
        form = person.get(f"{PAGE}/merge", head_sha=pr.head_sha, base_branch="main").text
        return " ".join(re.sub("<select.*</select>|<[^>]*>", "", form).split())

    pr.check("optional", "failure")
    assert offer() == "Merge"
    repo.require_checks("main", "lint"), repo.require_approvals("main")
    BranchRules.objects.all().delete()
    assert offer() == "It cannot be merged now: the required check lint has not passed."
    pr.check("lint")
    assert offer() == "It cannot be merged now: the rules of main ask for an approval that it lacks."
    pr.review("bob")
    repo.has_merge_queue = True
    assert offer() == "Enqueue"
    pr.retarget("release")
    assert offer().startswith("It has changed since you opened it.")


def test_a_review_and_a_merge_by_keyboard_while_the_agent_pushes(tenant, reviewer, repo, user, agent, open_page):
    pr, following = repo.open_pull_request("Round once", body="Why"), repo.open_pull_request("The next")
    pr.write({"app.py": "one\ntwo\nthree\n", "uv.lock": "pinned\n"})
    following.write({"long.py": "pass\n" * 1001})
    write_board(
        agent,
        tasks=[
            {"key": each.ref[-1], "title": "T", "primary_ref": each.ref, "note": "Look at two"}
            for each in (pr, following)
        ],
    )
    assert sweep(tenant) == []
    page = open_page(user, PAGE)
    press, code, draft = page.keyboard.press, page.locator(".diff ins"), page.locator(".diff textarea")
    expect(page.locator("#tasks")).to_contain_text("Look at two")
    expect(code).to_have_text(["one", "two", "three"])
    page.keyboard.type("jjo")
    expect(code).to_have_count(4)
    page.keyboard.type("knncNot two"), press("Escape"), page.keyboard.type("ncNot three"), press("Escape")
    page.keyboard.type("rPlease fix"), press("Escape")

    repo.fake.log.clear()
    pr.write({"app.py": "one\ntwo\n3\n"}, message="Use a digit"), sweep(tenant)
    expect(page.locator("#news")).to_contain_text(re.compile("1 new commit.*Use a digit", re.DOTALL))
    expect(page.locator("#merge")).to_contain_text("It has changed since you opened it")
    expect(code.nth(2)).to_have_text("three")
    assert repo.fake.log.count(lambda request: "/compare/" in request.path) == 0
    press("a"), confirm(page)
    expect(page.locator("#review output")).to_contain_text("has moved")
    forget_refusal(page, 409)
    for scheme, width in [("dark", 390), ("light", 1440)]:
        page.emulate_media(color_scheme=scheme), page.set_viewport_size({"width": width, "height": 900})
        assert violations(page) == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    with repo.fake.inject(faults.status(503), when=lambda request: "/git/trees/" in request.path):
        press("u")
        page.get_by_role("button", name="Try again").click()
    forget_refusal(page, 503)
    expect(code).to_have_text(["3"])
    expect(draft.first).to_have_value("Not two")
    # The second step was cancelled, so Ctrl-Enter must not send its verdict.
    press("a"), press("n")
    page.get_by_role("textbox", name="Your review").press("Control+Enter")
    expect(page.locator("#review output")).to_have_text("Commented on acme/api#1 as ann.")
    expect(page.locator(".line-comment")).to_have_count(0)
    assert [(thread.line, thread.comments[0].body) for thread in pr.threads] == [(2, "Not two")]
    assert pr.reviews[0].body.startswith("Please fix\n\n    app.py:3\n    three\n\nNot three")
    expect(page.locator("#threads")).to_contain_text("Not two")

    pr.threads[0].resolve()
    press("Escape"), press("a"), confirm(page)
    expect(page.locator(".summary")).to_contain_text("approved by ann")
    press("m")
    expect(page.locator("#confirm")).to_contain_text(f"Merge acme/api#1 at {pr.head_sha[:7]} into main?")
    press("Enter")
    page.wait_for_function("() => !document.activeElement.closest('dialog')")
    assert pr.state == "open"
    press("m"), confirm(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("The next")
    expect(page.locator("#after")).to_contain_text("merged")
    expect(page.locator(".diff i.k")).to_have_count(1001)
    assert (pr.merged_by, following.state) == (("ann", "squash"), "open")
