"""Where a conversation's to-do list appears on its board."""

import itertools
import json
from importlib import import_module

import pytest
from django.apps import apps

from boards.models import Board
from compass.harness.wording import REPROMPT
from tests.factories import write_board

TASKS = [{"key": "store", "title": "Board store"}, {"key": "docs", "title": "Docs"}]


@pytest.fixture
def send(api, agent):
    revisions = itertools.count(1)

    def send(*titles, done=0, **fields):
        steps = [{"title": title, "state": "done" if n < done else "pending"} for n, title in enumerate(titles)]
        report = {"hook_event_name": "PostToolUse", "session_id": "s1", "steps_revision": next(revisions)}
        api(agent).post("hooks/claude", report | {"steps": steps} | fields)

    return send


@pytest.fixture
def shown(api, user):
    return lambda: [[step["title"] for step in task["steps"]] for task in api(user).get("boards/mira")["tasks"]]


def test_a_list_waits_for_a_focus_and_then_survives_the_agents_own_updates(send, shown, conversation, agent):
    send("Schema", "Lock")
    assert shown() == []

    write_board(agent, tasks=TASKS, focus="store")
    conversation().send("PostToolUse")
    write_board(agent, tasks=[{"key": "store", "note": "Locking next."}])

    assert shown() == [["Schema", "Lock"], []]


def test_a_list_that_goes_on_follows_the_focus_and_a_new_one_leaves_the_old_in_place(send, shown, agent):
    write_board(agent, tasks=TASKS, focus="store")
    send("Schema", "Lock")

    write_board(agent, focus="docs")
    send("Schema", "Lock", done=1)
    assert shown() == [[], ["Schema", "Lock"]]
    write_board(agent, focus="store")
    send("Index")
    assert shown() == [["Index"], ["Schema", "Lock"]]
    send()
    assert shown() == [[], ["Schema", "Lock"]]


def test_a_late_list_and_a_subagents_are_ignored(send, shown, agent):
    write_board(agent, tasks=TASKS, focus="store")
    send("Newer", steps_revision=10)

    send("Older", steps_revision=9)
    send("Child", steps_revision=11, agent_id="a1")

    assert shown() == [["Newer"], []]


def test_steps_are_not_an_update_and_cost_no_tokens(send, conversation, tools, agent):
    write_board(agent, tasks=TASKS, focus="store")
    conversation().send("UserPromptSubmit")

    send("Schema")

    assert REPROMPT in conversation().told("Stop")
    assert "Schema" not in tools(agent).call("compass_boards", agents=["me"]) + conversation().told("SessionStart")


def test_the_roster_and_the_pages_count_them_and_titles_stay_text(send, api, visitor, user, agent):
    write_board(agent, tasks=TASKS, focus="store")

    send("<script>alert(1)</script>", *"bcdefg", done=3)

    assert api(user).get("roster")["results"][0]["board"]["steps"] == {"done": 3, "total": 7}
    assert "3 of 7" in visitor(user).get("/fleet").text
    page = visitor(user).get("/agents/mira").text
    assert ("3 of 7" in page, "&lt;script&gt;alert(1)" in page, "<script>alert" in page) == (True, True, False)


def test_more_than_thirty_are_refused(api, agent):
    patch = {"tasks": [TASKS[0] | {"steps": [{"title": "Step"}] * 31}]}

    assert api(agent).refused("PATCH", "boards/me", patch)["field"] == "tasks[0].steps"


def test_a_board_that_was_stored_without_steps_is_migrated(api, user, agent):
    write_board(agent, tasks=[{"key": "store", "title": "Bôard \U0001f9ed"}], focus="store")
    expected = api(user).get("boards/mira"), api(user).get("roster")
    board = Board.objects.get()
    [task], summary = json.loads(board.tasks), json.loads(board.summary)
    del task["steps"], summary["steps"]
    Board.objects.update(tasks=json.dumps([task]), summary=json.dumps(summary))

    import_module("boards.migrations.0004_task_steps").add_steps(apps, None)

    assert (api(user).get("boards/mira"), api(user).get("roster")) == expected
