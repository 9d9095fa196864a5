"""What the search box lists."""

import re
from datetime import timedelta
from html import unescape

import pytest
from django.utils import timezone

from compass.accounts.models import Account
from tests.factories import AgentFactory, write_board
from tests.forge.factories import grant, issue, pull_request, subscribe


@pytest.fixture
def found(visitor, user):
    person = visitor(user)

    def options(query, **widened):
        lines = re.findall(r'role="option".*?>(.*)', person.get("/search", q=query, **widened).text)
        return [" ".join(unescape(re.sub("<[^>]*>", " ", line)).split()) for line in lines]

    return options


def test_it_finds_tasks_waits_halts_and_rows_that_no_board_has(found, tenant, user, agent):
    grant(user), grant(user, "ENG"), subscribe(tenant, "acme/api")
    long_ago = timezone.now() - timedelta(days=30)
    pull_request(tenant, "acme/api#8", title="Orphan change", gate="draft")
    pull_request(tenant, "acme/api#80", title="Миграция: orphans (v2)", gate="merged")
    pull_request(tenant, "acme/api#9", title="Old orphan", gate="merged", updated_at=long_ago)
    pull_request(tenant, "secret/api#8", title="Orphan secret")
    issue(tenant, title="Locking fails")
    wait = {"on": "external", "ref": "acme/api#44"}
    tasks = [{"key": "a", "title": "Locking", "refs": ["acme/api#7"], "waiting": [wait]}]
    tasks += [{"key": "b", "title": "Keep 7 days", "refs": ["acme/api#70"]}]
    write_board(agent, tasks=tasks, halt={"kind": "blocked", "ref": "acme/api#55", "reason": "Needs a key"})

    task, halt = "acme/api#7 Locking @mira", "Halt acme/api#55 Needs a key @mira"
    draft, merged = "acme/api#8 Orphan change draft", "acme/api#80 Миграция: orphans (v2) merged"
    for query, expected in {
        "@Mira": ["mira agent"],
        "lock": [task, "ENG-12 Locking fails todo"],
        "mira locking": [task],
        "#7": [task],
        "acme/api#44": ["acme/api#44 Locking @mira"],
        "#55": [halt],
        "mira needs": [halt],
        "#8": [draft],
        "ORPH": [draft, merged],
        "orph -change": [merged],
        "мигр (v2": [merged],
        "#8 or eng-12": [draft, "ENG-12 Locking fails todo"],
        "#9": ["acme/api#9 Old orphan merged"],
        "https://github.com/acme/api/pull/9": ["acme/api#9 Old orphan merged"],
        "rphan": ["Nothing matches. Try the beginning of a word, or a ref."],
        "[\\ (*": ["Nothing matches. Try the beginning of a word, or a ref."],
    }.items():
        assert found(query) == expected, query


def test_it_says_what_it_leaves_out_and_can_be_widened(found, user, agent):
    for each in (agent, *(AgentFactory(owner=user, handle=f"old-{number}") for number in range(3))):
        write_board(each, tasks=[{"key": str(number), "title": "Store"} for number in range(30)])
    Account.objects.filter(handle__startswith="old-").update(dormant_since=timezone.now())
    assert found("store") == ["Store @mira"] * 12 + ["Show more results", "Search 3 dormant agents too"]
    assert found("store", more=1) == ["Store @mira"] * 30 + ["Search 3 dormant agents too"]
    *tasks, last = found("store", more=1, dormant=1)
    assert (len(tasks), last) == (100, "There are more than 100 of a kind. Add a word to narrow them.")
    assert found("old-1")[0] == "old-1 dormant"
    assert found("old", dormant=1) == [f"old-{number} dormant" for number in range(3)]
