"""`compass inbox`, `compass fleet` and `compass retire_agents`."""

import io
import json
import re

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from rich.cells import cell_len

from compass.accounts.management.tables import Column, lines
from compass.accounts.models import Account
from compass.core.errors import CompassError
from tests.factories import AgentFactory, UserFactory, write_board
from tests.forge.factories import grant, pull_request
from tests.support.threads import elsewhere

HOSTILE = "移行 [red]x[/red] \x1b]0;title\x07\x9b2J\u202e\nend"


@pytest.fixture
def compass(tenant, monkeypatch):
    for name in ("COLUMNS", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)

    def run(line):
        out = io.StringIO()
        elsewhere(lambda: call_command(*line.split(), tenant=tenant.slug, stdout=out))
        return out.getvalue()

    return run


@pytest.fixture
def old(user):
    agents = [AgentFactory(owner=user, handle=f"old-{number}") for number in (1, 2)]
    Account.objects.filter(handle__startswith="old-").update(dormant_since=timezone.now())
    return agents


def cells(output):
    return [re.split(r"(?<=\S)  +", line) for line in output.splitlines()]


def retired():
    return sorted(Account.objects.exclude(retired_at=None).values_list("handle", flat=True))


def test_the_tables_and_the_json_show_what_the_api_does(compass, api, tenant, user, agent, old):
    assert compass("inbox") == "Nothing waits on @ada.\n"
    grant(user)
    pull_request(tenant, title="Add locks", owner=agent)
    worker = AgentFactory(owner=user, handle="a-worker", parent="mira")
    write_board(worker, tasks=[{"key": "a", "title": "Store"}], focus="a", halt={"kind": "blocked", "reason": "No key"})

    assert cells(compass("fleet")) == [
        ["AGENT", "PRESENCE", "STATE", "TASKS", "WAITS", "UPDATED", "FOCUS"],
        ["mira", "offline", "-", "-", "1", "never", "-"],
        ["  a-worker", "offline", "blocked", "1", "-", "just now", "Store"],
        ["2 dormant, which --dormant lists."],
    ]
    assert [row[0] for row in cells(compass("fleet --dormant"))] == ["AGENT", "old-1", "old-2"]
    assert ["halt", "a-worker", "just now", "-", "No key (blocked)"] in cells(compass("inbox"))
    assert json.loads(compass("inbox --json --user @Ada")) == api(user).get("inbox")
    assert json.loads(compass("fleet --json")) == api(user).get("roster", dormant="false")


def test_text_from_a_forge_cannot_drive_the_terminal(compass, tenant, user, agent, monkeypatch):
    grant(user)
    pull_request(tenant, title=HOSTILE, owner=agent)
    table, as_json = compass("inbox"), compass("inbox --json")
    assert [line.isprintable() for line in (table + as_json).split("\n")[:-1]] == [True] * 3
    assert "移行 [red]x[/red]" in table
    monkeypatch.setenv("COLUMNS", "40")
    assert [cell_len(line) <= 40 for line in compass("inbox").splitlines()] == [True] * 2


@pytest.mark.parametrize(
    ("width", "expected"),
    [
        (None, ["A     B    C    LAST", "移行  bbb  -    " + "語" * 15, "a     b    ccc  -"]),
        (36, ["A     B    C    LAST", "移行  bbb  -    " + "語" * 9 + " …", "a     b    ccc  -"]),
        (35, ["A     C    LAST", "移行  -    " + "語" * 11 + " …", "a     ccc  -"]),
        (9, ["A     LA…", "移行  語…", "a     -"]),
    ],
)
def test_a_narrow_table_drops_columns_and_cuts_the_last(width, expected):
    columns = [Column("a"), Column("b", dropped=2), Column("c", dropped=1), Column("empty"), Column("last")]
    rows = [["移行", "bbb", "", "", "語" * 15], ["a", "b", "ccc", "", ""]]
    assert [line.plain for line in lines(columns, rows, width)] == expected


def test_dormant_or_named_agents_are_retired(compass, tenant, user, agent, old):
    theirs = AgentFactory(owner=UserFactory(tenant=tenant), handle="theirs")
    Account.objects.filter(pk=theirs.pk).update(dormant_since=timezone.now())
    assert compass("retire_agents --dormant --dry-run --user ada").endswith("Would retire 2 agents of @ada.\n")
    assert retired() == []
    done = json.loads(compass("retire_agents --dormant --json --user ada"))
    assert [(each["handle"], each["retired"]) for each in done["results"]] == [("old-1", True), ("old-2", True)]
    assert compass("retire_agents --dormant --user ada") == "Retired no agents of @ada.\n"
    assert compass("retire_agents @Mira,old-1 mira --user ada").endswith("Retired 1 agent of @ada.\n")
    assert retired() == ["mira", "old-1", "old-2"]


def test_a_mistake_names_its_cause_and_changes_nothing(compass, tenant, user, agent):
    AgentFactory(owner=UserFactory(tenant=tenant, handle="bob"), handle="theirs")
    for line, cause in {
        "inbox": "Say which user with --user: ada, bob.",
        "fleet --user mira": "@mira is an agent of @ada",
        "fleet --user nobody": 'no account "nobody"',
        "retire_agents --user ada": "either --dormant, or their handles",
        "retire_agents mira --dormant --user ada": "either --dormant, or their handles",
        "retire_agents mira theirs --user ada": '@ada has no agent "theirs"',
    }.items():
        with pytest.raises((CommandError, CompassError), match=cause):
            compass(line)
    assert retired() == []
