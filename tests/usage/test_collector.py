"""From a transcript to the server's sums. The collector runs in this process, except where its hook is the subject."""

import json
import os
import time
import tracemalloc
from contextlib import closing
from datetime import timedelta
from unittest import mock

import pytest
import time_machine
from django.utils import timezone

from compass.agent import identity, state
from compass.agent.usage import collector, ledger, lines, problems
from tests.agent.relay import NONSENSE
from tests.support.clients import eventually
from tests.usage.reports import SONNET, answer, costs, sums_at_exit


class Transcript:
    def __init__(self, seat, name):
        self.seat, self.name, self.path = seat, name, seat.folder.parent / f"{name}.jsonl"

    def write(self, *written):
        with self.path.open("a") as file:
            file.writelines(written)
        return self

    def collect(self, moment="turn", **fields):
        event = {"session_id": self.name, "transcript_path": str(self.path), "at": time.time(), "moment": moment}
        collector.collect(self.seat, "claude", event | fields)
        return self

    def problems(self):
        return " ".join(problems.find(self.seat))


@pytest.fixture
def transcript(machine, relay, agent):
    connection = {"url": relay.url, "token": agent.token, "handle": "mira", "enrols": False, "share": ["usage"]}
    with mock.patch.dict(os.environ, machine.env):
        state.folder().mkdir()
        yield lambda name="s1": Transcript(identity.Seat(machine.project, "", connection), name)


@pytest.fixture
def cost(api, user):
    return lambda: costs(api(user)).get("mira")


def test_a_repeated_growing_or_copied_message_counts_once_and_each_request_has_its_own_price(transcript, cost):
    first = [answer(1, output_tokens=1), answer(1), answer(1)]
    main = transcript().write(*first).collect().collect()
    assert cost() == 1.5

    transcript("fork").write(*first, answer(2)).collect()
    assert cost() == 3

    prompts = [
        answer(number, input_tokens=size, output_tokens=0) for number, size in enumerate((200_000, 150_000, 250_000), 3)
    ]
    main.write(*prompts).collect()
    assert (cost(), main.problems()) == (pytest.approx(3 + 0.35 * 3 + 0.25 * 6), "")


def test_the_sums_at_exit_add_only_what_is_known_to_be_unlisted(transcript, cost, api, user):
    dated = answer(1, model=f"{SONNET}-20250929")
    main = transcript().collect("start", source="startup").write(dated, sums_at_exit(200_000, model=f"{SONNET}[1m]"))
    main.collect("end").collect("end")
    assert costs(api(user), "model") == {f"{SONNET}-20250929": 3}

    transcript("fork").collect("start", source="fork").write(dated, answer(2), sums_at_exit(400_000)).collect("end")
    assert cost() == 6

    main.write(answer(3), answer(4), sums_at_exit(300_000)).collect("end")  # The run with the third was killed.
    assert cost() == 9

    unknown = sums_at_exit(900_000, model="an-alias").replace('"startTime": 1', '"startTime": 2')
    transcript("aliased").collect("start", source="startup").write(answer(5), unknown).collect("end")
    inherited = sums_at_exit(900_000).replace('"startTime": 1', '"startTime": 3')
    transcript("orphan").collect("start", source="fork").write(answer(6), inherited).collect("end")
    assert cost() == 12


def test_a_torn_damaged_rotated_or_unknown_transcript_is_named_and_gives_no_wrong_figure(transcript, cost, api, user):
    main, line = transcript(), answer(2)
    assert "cannot be read" in main.collect().problems()
    assert "no tokens in a form" in main.write('{"type": "reply", "tokens": 5}\n[]\n').collect().problems()
    assert costs(api(user)) == {}

    assert "middle of a line" in main.write(answer(1), line[:-9]).collect().problems()
    assert cost() == 1.5
    assert "middle of a line" not in main.write(line[-9:]).collect().problems()
    assert cost() == 3

    bad = [
        answer(7)[:50] + "\n",
        answer(8, output_tokens=-5),
        answer(9, input_tokens="1"),
        answer(10, input_tokens=None),
    ]
    assert "lines (5)" in main.write(*bad, answer(3)).collect().problems()
    assert cost() == 4.5

    for replacement, expected in (([line, answer(4)], 6), ([answer(5, text="long " * 900), line], 7.5)):
        main.path.unlink()
        assert "cut or replaced" in main.write(*replacement).collect().problems()
        assert cost() == expected


def test_nothing_is_lost_or_doubled_by_a_lost_reply_a_lost_ledger_or_a_forgotten_conversation(transcript, cost, relay):
    relay.faults["usage"] = lambda request: relay.forward(request) and NONSENSE
    main = transcript().write(first := answer(1)).collect()
    relay.faults["usage"] = NONSENSE
    assert "not sent" in main.write(answer(2)).collect("end").problems()
    relay.faults.clear()
    assert (transcript("next").collect("start").problems(), cost()) == ("", 3)

    ledger.file().write_text("Not a database, but long enough to be taken for one." * 9)
    assert "Delete it" in main.collect().problems()
    ledger.file().unlink()
    main.write(answer(3)).collect()
    assert cost() == 4.5

    with time_machine.travel(timezone.now() + timedelta(days=61)):
        transcript("fork").write(first, answer(4)).collect()
        with closing(ledger.Ledger()) as opened:
            assert len(opened.read_since(collector.name_of(main.seat), 0)) == 1
    assert cost() == 6


def test_what_a_conversation_used_before_it_was_shared_goes_to_its_own_day_and_to_no_task(transcript, api, user, agent):
    api(agent).patch("boards/me", {"tasks": [{"key": "store", "title": "Store"}], "focus": "store"})

    transcript().write(answer(1, at=timezone.now() - timedelta(days=2)), answer(2), answer(3)).collect()

    assert costs(api(user), "task") == {"store": 3, None: 1.5}
    assert list(costs(api(user), "day").values()) == [1.5, 3]


def test_a_long_transcript_is_read_once_in_little_memory(transcript, cost):
    picture = json.dumps({"type": "user", "picture": "x" * 5 * lines.LONGEST_LINE}) + "\n"
    main = transcript().write(picture, *(answer(number, text="x" * 20_000) for number in range(500)))

    tracemalloc.start()
    main.collect()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert (cost(), main.problems()) == (750, "")
    assert peak < 4 * lines.LONGEST_LINE
    with main.path.open("r+") as file:  # A second read from the start would find this.
        file.write(answer(999))
    main.write(answer(500)).collect()
    assert cost() == 751.5


def test_only_numbers_leave_the_machine_and_none_without_the_share_and_no_hook_waits(machine, relay, agent, cost):
    secret, path = "plugh", machine.root / "plugh.jsonl"
    asked = json.dumps({"type": "user", "cwd": str(machine.project), "message": {"content": secret}}) + "\n"
    local = answer(2, model=f"{machine.root}/{secret}/Coder.gguf", speed=secret)
    path.write_text(asked + answer(secret, text=secret) + local + answer(3, model=f"say {secret}"))

    def end_a_turn():
        for name in ("Stop", "SessionEnd"):
            machine.hook("claude", name, transcript_path=str(path), last_assistant_message=secret)

    machine.connect("claude", relay.url, agent.token, "--share", "steps")
    end_a_turn()
    machine.run("usage", "claude", stdin=json.dumps({"cwd": str(machine.project)}))
    assert not relay.sent("usage")
    assert not (machine.home / ".compass-agent/usage.db").exists()

    machine.connect("claude", relay.url, agent.token, "--share", "usage")
    with mock.patch.dict(os.environ, machine.env), closing(ledger.Ledger()) as busy, busy.writing():
        end_a_turn()
        assert not relay.sent("usage")
    assert eventually(cost) == 1.5

    assert {total["model"] for total in relay.sent("usage")[0].body["totals"]} == {SONNET, "coder.gguf", "unknown"}
    sent = json.dumps(relay.requests)
    assert secret not in sent
    assert str(machine.root) not in sent
    with path.open("a") as file:
        file.write('{"type": "assis')
    machine.hook("claude", "Stop", transcript_path=str(path))
    eventually(lambda: f"Usage   {path} ends in the middle" in machine.run("status").stdout)
