import pytest

from boards.models import NamedRef
from tests.factories import AgentFactory, write_board
from tests.support import tasks as held
from tests.support.threads import at_once


@pytest.fixture
def patch(api, agent):
    return lambda **body: api(agent).patch("boards/me", body)


@pytest.fixture
def refused(api, agent):
    return lambda **body: api(agent).refused("PATCH", "boards/me", body)


def task(key="a", **fields):
    return {"key": key, "title": key.upper(), **fields}


def keys(board):
    return [each["key"] for each in board["tasks"]]


def test_an_agent_that_never_wrote_has_an_empty_board(api, user, agent):
    board = api(user).get("boards/mira")
    assert (board["version"], board["tasks"], board["written_at"], board["presence"]) == (0, [], None, "offline")


def test_the_patch_returns_the_board_that_a_read_gives(patch, api, agent):
    waiting = [{"on": "agent", "agent": "@Noor", "what": "the helper", "ref": "ENG-9", "blocks": ["acme/api#7"]}]
    written = patch(
        tasks=[task(primary_ref="ENG-12", refs=["Acme/API#007"], note="n", waiting=waiting, subagents=[{"id": "s"}])],
        focus="a",
        halt={"kind": "blocked", "ref": "ENG-8", "reason": "why"},
        turn=12,
    )
    assert written == api(agent).get("boards/me")
    assert written["written_turn"] == 12
    assert written["tasks"][0]["waiting"][0]["agent"] == "noor"
    assert [(ref["ref"], ref["kind"]) for ref in written["refs"]] == [
        (ref, "unknown") for ref in ("ENG-12", "acme/api#7", "ENG-9", "ENG-8")
    ]


def test_a_new_task_goes_last_and_starts_active(patch):
    patch(tasks=[task("z"), task("m")])
    board = patch(tasks=[task("a"), {"key": "z", "state": "done"}])
    assert [(each["key"], each["state"]) for each in board["tasks"]] == [
        ("z", "done"),
        ("m", "active"),
        ("a", "active"),
    ]


def test_absent_and_null_keep_a_field_while_empty_clears_it(patch):
    patch(tasks=[task(primary_ref="ENG-1", refs=["ENG-2"], note="n", waiting=[{"on": "operator"}])], focus="a")
    board = patch(tasks=[{"key": "a", "refs": None, "note": None, "title": None}], focus=None)
    (kept,) = board["tasks"]
    assert (board["focus"], kept["title"], kept["refs"], kept["note"]) == ("a", "A", ["ENG-2"], "n")

    board = patch(tasks=[{"key": "a", "primary_ref": "", "refs": [], "note": "", "waiting": []}], focus="")
    (cleared,) = board["tasks"]
    assert (cleared["primary_ref"], cleared["refs"], cleared["note"], cleared["waiting"]) == (None, [], "", [])
    assert board["focus"] is None
    assert not NamedRef.objects.exists()


def test_removing_the_focus_task_clears_the_focus(patch):
    patch(tasks=[task("a"), task("b")], focus="a")
    board = patch(remove=["a", "never-existed"])
    assert (keys(board), board["focus"]) == (["b"], None)


def test_a_key_removed_and_added_in_one_patch_starts_afresh_at_the_end(patch, api, agent):
    patch(tasks=[task("a", note="old"), task("b")])
    patch(remove=["a"], tasks=[task("a")])
    board = api(agent).get("boards/me")
    assert (keys(board), board["tasks"][1]["note"]) == (["b", "a"], "")


@pytest.mark.parametrize("clearing", [{"halt": None}, {"clear_halt": True}, {"halt": None, "clear_halt": False}])
def test_a_halt_stays_until_it_is_cleared(patch, clearing):
    halt = patch(halt={"kind": "Awaiting-User"})["halt"]
    assert halt["kind"] == "awaiting_user"
    assert patch()["halt"] == halt
    assert patch(**clearing)["halt"] is None


def test_a_restated_halt_or_wait_keeps_its_age(patch):
    same = {"halt": {"kind": "blocked"}, "tasks": [task(waiting=[{"on": "operator", "what": "a key"}])]}
    first, second = patch(**same), patch(**same)
    assert (second["halt"], second["tasks"][0]["waiting"]) == (first["halt"], first["tasks"][0]["waiting"])
    assert patch(halt={"kind": "done"})["halt"]["since"] != first["halt"]["since"]


def test_an_empty_patch_says_still_true(patch):
    first, second = patch(tasks=[task()]), patch(turn=3)
    assert second["written_at"] > first["written_at"]
    assert (second["version"], second["written_turn"], second["tasks"]) == (2, 3, first["tasks"])


def test_the_error_for_a_31st_task_names_the_done_ones(patch, refused):
    patch(tasks=[task(f"t{number}", state="done" if number in (3, 7) else "active") for number in range(30)])
    error = refused(tasks=[{"key": "t1", "note": "fine"}, task("extra")])
    assert error["field"] == "tasks[1]"
    assert '"t3", "t7"' in error["detail"]
    assert len(patch(remove=["t3"], tasks=[task("extra")])["tasks"]) == 30


def test_input_as_people_type_it_equals_clean_input(patch):
    refs = ["https://github.com/Acme/API/pull/7/files#diff", " acme/api#7 ", "", "linear.app/acme/issue/eng-4/a-title"]
    (stored,) = patch(tasks=[task(" a ", title=" T ", state=" DONE", refs=refs, note="x\r\n" * 250)])["tasks"]
    assert (stored["key"], stored["title"], stored["state"]) == ("a", "T", "done")
    assert (stored["refs"], stored["note"]) == (["acme/api#7", "ENG-4"], ("x\n" * 250).strip())


def test_lengths_count_code_points(patch):
    assert patch(tasks=[task(title="🧭" * 120)])["tasks"][0]["title"] == "🧭" * 120


def test_only_an_agent_writes_and_only_its_own_board(api, user, agent):
    peer = AgentFactory(owner=user)
    assert api(user).refused("PATCH", "boards/me", {})["code"] == "permission_denied"
    assert api(user).refused("PATCH", "boards/mira", {})["code"] == "permission_denied"
    assert api(peer).refused("PATCH", "boards/mira", {})["code"] == "permission_denied"
    assert api(agent).patch("boards/@Mira", {})["version"] == 1


def test_subagents_merge_by_id(patch):
    patch(tasks=[task(subagents=[{"id": "s", "agent": "reviewer", "description": "Locks"}, {"id": "t"}])])
    first, second = patch(tasks=[{"key": "a", "subagents": [{"id": "s", "status": "failed"}]}])["tasks"][0]["subagents"]
    assert (first["agent"], first["description"], first["status"]) == ("reviewer", "Locks", "failed")
    assert first["ended_at"] > first["started_at"]
    assert (second["status"], second["ended_at"]) == ("running", None)


def test_the_oldest_settled_subagent_drops_first(patch):
    patch(
        tasks=[task(subagents=[{"id": str(n), "status": "completed" if n in (5, 9) else "running"} for n in range(20)])]
    )
    board = patch(tasks=[{"key": "a", "subagents": [{"id": "new"}]}])
    assert [each["id"] for each in board["tasks"][0]["subagents"]] == [*(str(n) for n in range(20) if n != 5), "new"]


def test_an_automatic_patch_does_not_count_as_writing(patch):
    before = patch(tasks=[task()], turn=1)
    after = patch(automatic=True, turn=2, tasks=[{"key": "a", "subagents": [{"id": "s"}]}])
    assert (after["version"], after["written_at"], after["written_turn"]) == (2, before["written_at"], 1)
    assert after["tasks"][0]["written_at"] == before["tasks"][0]["written_at"]
    assert patch(automatic=True) == after


def test_the_subagents_task_is_made_on_demand_beyond_the_cap(patch):
    patch(tasks=[task(f"t{number}") for number in range(30)])
    board = patch(automatic=True, tasks=[{"key": "subagents", "subagents": [{"id": "s"}]}])
    assert (len(board["tasks"]), board["tasks"][-1]["state"]) == (31, "active")
    board = patch(automatic=True, tasks=[{"key": "subagents", "subagents": [{"id": "s", "status": "completed"}]}])
    assert board["tasks"][-1]["state"] == "done"


def test_a_burst_of_subagent_changes_is_announced_once_more_later(agent, time_machine):
    time_machine.move_to("2030-01-01", tick=False)
    for number in range(5):
        write_board(agent, automatic=True, tasks=[{"key": "subagents", "subagents": [{"id": str(number)}]}])
    assert held.take() == [("boards.tasks.announce_board", [agent.tenant_id, agent.pk], "2030-01-01T00:00:05+00:00")]


def test_threads_patching_one_board_lose_no_field(api, agent):
    write_board(agent, tasks=[task()])
    changes = [{"note": "n"}, {"state": "parked"}, {"title": "T"}, {"refs": ["ENG-1"]}, {"primary_ref": "ENG-2"}]

    def writer(number, change):
        for step in range(5):
            api(agent).patch("boards/me", {"tasks": [{"key": "a", **change}, task(f"{number}-{step}")]})

    assert at_once(*(lambda pair=pair: writer(*pair) for pair in enumerate(changes))) == [None] * 5
    board = api(agent).get("boards/me")
    assert (board["version"], len(board["tasks"])) == (26, 26)
    assert all(board["tasks"][0].items() >= change.items() for change in changes)
