import string
from importlib import import_module

import pytest
from django.apps import apps

from boards.models import IndexedTask
from tests.factories import AgentFactory, write_board

WAIT = {"on": "external", "what": "a certificate", "ref": "acme/web#70", "blocks": ["ENG-5"]}
TASKS = [
    {"key": "lock", "title": "Locking for stores", "primary_ref": "ENG-12", "refs": ["acme/api#7"]},
    {
        "key": "cafe",
        "title": "Café menu",
        "note": "Blocked by ENG-123 for 7 days, like #8; see src/order_total.py",
        "state": "blocked",
    },
    {"key": "cjk", "title": "データベースの移行", "note": "Миграция базы 🚀", "waiting": [WAIT]},
    {"key": "the", "title": "The store is running", "note": "100% of C++", "state": "done", "waiting": [WAIT]},
]


@pytest.fixture
def found(api, user, agent):
    write_board(agent, tasks=TASKS)

    def keys(**filters):
        return [key for board in api(user).get("boards", **filters)["results"] for key in board["matched_task_keys"]]

    return keys


def test_a_query_finds_what_a_person_would_expect(found):
    for query, keys in {
        "STORE": ["lock", "the"],
        "locked": ["lock"],
        "runs": ["the"],
        "loc": ["lock"],
        "ocking": [],
        "store lock": ["lock"],
        "the locking": ["lock"],
        "the": ["the"],
        "store -lock": ["the"],
        "-store": ["cafe", "cjk"],
        "menu or running": ["cafe", "the"],
        '"store is running"': ["the"],
        "“running store”": [],
        "cafe": ["cafe"],
        "order_total.py": ["cafe"],
        "eng-12": ["lock"],
        "ENG-123": ["cafe"],
        "https://github.com/acme/api/pull/7": ["lock"],
        "移行": ["cjk"],
        "МИГР": ["cjk"],
        "🚀": ["cjk"],
        "%": ["the"],
        "#7": ["lock"],
        "#8": ["cafe"],
        "#70": ["cjk"],
        "store -#7": ["the"],
        "acme/web#70": ["cjk"],
        "certif": ["cjk"],
        "@mira locking": ["lock"],
        "store mir": ["lock", "the"],
        "mira #7": ["lock"],
        "noor locking": [],
    }.items():
        assert found(query=query) == keys, query


def test_no_punctuation_causes_an_error(found):
    for mark in string.punctuation:
        assert found(query=f"menu{mark} {mark * 3}") == ["cafe"], mark
    assert found(query="or or \" - -- \\ ' & | ! :*") == ["cafe"]  # "order"


def test_filters_must_hold_for_one_task(found):
    assert found(query="store", state="Done") == ["the"]
    assert found(query="menu", state="done") == []
    assert found(ref="ENG-012") == found(ref="https://github.com/Acme/API/pull/7") == ["lock"]
    assert found(ref="ENG-123") == []
    assert found(waiting_on="external") == found(ref="acme/web#70") == found(ref="ENG-5") == ["cjk"]


def test_waits_that_were_stored_unindexed_are_migrated(found):
    expected = list(IndexedTask.objects.order_by("key").values())
    IndexedTask.objects.filter(key="cjk").update(words="", wait_refs=[])
    IndexedTask.objects.filter(key="the").update(waiting_on=["external"])
    import_module("boards.migrations.0005_searchable_waits").index_waits(apps, None)
    assert list(IndexedTask.objects.order_by("key").values()) == expected


def test_a_ref_finds_a_board_whose_halt_names_it(api, user, agent):
    write_board(agent, halt={"kind": "blocked", "ref": "acme/api#55"})
    found = [{"ref": "acme/api#55"}, {"query": "ACME/api#55"}, {"query": "#55"}]
    missed = [{"ref": "acme/api#5"}, {"query": "#5"}, {"query": "#55", "state": "active"}]
    assert [each for each in [*found, *missed] if api(user).get("boards", **each)["results"]] == found


def test_halt_matches_a_board_without_tasks(api, user, agent):
    write_board(agent, halt={"kind": "awaiting_user"})
    write_board(AgentFactory(owner=user), halt={"kind": "done"})
    assert [board["agent"] for board in api(user).get("boards", halt="awaiting-user")["results"]] == ["mira"]


def test_pages_run_from_the_latest_write_to_those_who_never_wrote(api, user):
    agents = {handle: AgentFactory(owner=user, handle=handle) for handle in "abcde"}
    for handle in "dbe":
        write_board(agents[handle])
    pages, cursor = [], ""
    while cursor is not None:
        page = api(user).get("boards", limit=2, cursor=cursor)
        pages.append("".join(board["agent"] for board in page["results"]))
        cursor = page["next"]
    assert pages == ["eb", "da", "c"]


def test_agent_repeats_and_alone_finds_a_retired_one(api, user, agent):
    AgentFactory(owner=user, handle="noor")
    api(user).patch("agents/noor", {"retired": True})
    for query, handles in [
        ({}, ["mira"]),
        ({"agent": ["@Noor", "me"]}, ["mira", "noor"]),
        ({"agent": "noor,"}, ["noor"]),
    ]:
        assert [board["agent"] for board in api(agent).get("boards", **query)["results"]] == handles
