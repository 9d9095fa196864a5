"""Each tool's result has a budget, and what it leaves out can be read by doing as it says."""

import json
import re

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from compass.accounts.models import Account
from compass.comms.models import Message, Notice
from compass.core import paging
from compass.core.fence import BUDGET, Fence
from tests.asks.samples import ask
from tests.factories import AgentFactory, write_board
from tests.fakes.github.rest.comment_routes import add_comment

MOST = BUDGET + 1500
"""With the lines that frame it."""


def read_all(client, tool, **arguments):
    """Follows every `more` that gives a skip or a cursor, as a model would. Returns the results."""
    results, calls = [], [arguments]
    while calls:
        asked = calls.pop(0)
        results.append(text := client.call(tool, **asked))
        assert len(text) < MOST
        nonce = re.search(r"Only tags with (\w+) are real", text)[1]
        assert len(re.findall(rf"^<\w+ {nonce}", text, re.M)) == len(re.findall(rf"^</\w+ {nonce}>", text, re.M))
        following = []
        for attributes, advice in re.findall(rf"^\[more {nonce} (.*?(?:skip=\d+|cursor=\S+?))\] (.*)", text, re.M):
            new = {name: json.loads(value) for name, value in re.findall(r"(\w+)=(\S+)", attributes)}
            following.append(new if "only these" in advice else {**asked, "skip": 0, **new})
        calls[:0] = following
    return results


def found(pattern, results):
    return re.findall(pattern, "\n".join(results))


def fill_board(agent, tasks=30):
    def refs(task, start):
        return [f"{'o' * 90}/{'r' * 90}#{task * 100 + start + number}" for number in range(1, 11)]

    def task(number):
        waiting = [{"on": "external", "what": "w" * 200, "blocks": refs(number, 10 * each)} for each in range(1, 6)]
        subagents = [{"id": str(each), "description": f"sub-{number}-{each} ".ljust(200, "s")} for each in range(20)]
        words = {"title": "t" * 120, "note": "n" * 500}
        return {"key": f"k{number}", **words, "refs": refs(number, 0), "waiting": waiting, "subagents": subagents}

    write_board(agent, tasks=[task(number) for number in range(tasks)])


@pytest.mark.slow
def test_a_board_at_every_limit_comes_in_parts_and_hides_no_other(tools, user, agent):
    before, large, after = (AgentFactory(owner=user, handle=handle) for handle in ("before", "large", "after"))
    write_board(after), fill_board(large), write_board(before)
    results = read_all(tools(agent), "compass_boards")
    assert list(dict.fromkeys(found(r'<board \w+ agent="(\w+)"', results))) == ["before", "large", "after", "mira"]
    assert found(r"sub-\d+-\d+", results) == [f"sub-{task}-{each}" for task in range(30) for each in range(20)]
    assert "Nothing is left" in tools(agent).call("compass_boards", agents=["large"], skip=10**30)


def test_boards_that_each_fit_are_never_split(tools, user, agent):
    for number in range(6):
        tasks = [{"key": str(key), "title": f"job-{number}-{key}", "note": "n" * 500} for key in range(15)]
        write_board(AgentFactory(owner=user), tasks=tasks)
    results = read_all(tools(agent), "compass_boards", state="active")
    assert [len(found(r"job-\d+-\d+", [text])) for text in results] == [30, 30, 30]
    assert len(set(found(r"job-\d+-\d+", results))) == 90


@pytest.mark.parametrize(("tool", "indent"), [("compass_roster", ""), ("compass_tree", "  ")])
def test_a_large_fleet_is_listed_once_each_and_keeps_its_shape(tools, user, agent, tool, indent):
    handles = [f"worker-{number:03}" for number in range(250)]
    Account.objects.bulk_create(Account(handle=each, owner=user, parent=agent, activity="a" * 140) for each in handles)
    results = read_all(tools(agent), tool)
    assert (len(results), found(rf"\n{indent}- @(worker-\d+)", results)) == (2, handles)


def test_messages_end_at_the_budget_and_only_those_shown_count_as_read(api, tools, conversation, user, agent):
    conversation().send("UserPromptSubmit")  # With hooks, no notice comes with a result.
    for number in range(25):
        api(user).post("channels/mira/messages", {"text": f"said-{number} ".ljust(1900, "x")})
    shown = found(r"said-\d+", [tools(agent).call("comms_list_messages")])
    assert 0 < len(shown) == 25 - Notice.objects.count() < 25
    results = read_all(tools(agent), "comms_list_messages")
    assert found(r"said-\d+", results) == [f"said-{number}" for number in reversed(range(25))]


def test_the_longest_ask_and_answer_can_be_read_whole_and_stay_the_owners_words(api, tools, user, agent):
    texts = ["\n".join(f"line-{each}-{number}".ljust(99, ".") for number in range(200)) for each in range(10)]
    asked = ask(api(agent), *({"text": text} for text in texts))
    api(user).post(f"asks/{asked['id']}/answer", {"answers": [{"text": text} for text in texts]})
    answers = read_all(tools(agent), "comms_wait_for_answer", ask_id=asked["id"])
    questions = read_all(tools(agent), "comms_list_messages", message_id=asked["id"])
    for results in (questions, answers):
        assert found(r"line-\d+-\d+\.{85,}", results) == "\n".join(texts).split()
    assert all("your owner, speaking to you" in text and "<answer " in text for text in answers)
    longest = api(agent).post("messages", {"text": "x" * 20_000})
    assert "x" * 20_000 in tools(agent).call("comms_list_messages", message_id=longest["id"])


def test_a_busy_pull_request_its_files_and_its_comments_come_in_parts(repo, writer):
    pr, issue = repo.open_pull_request(), repo.open_issue()
    pr.touch(*(f"file-{number}/{'f' * 300}" for number in range(90)))
    for number in range(60):
        pr.add_thread(body=f"remark-{number} ".ljust(500, "r"))
    for number in range(20):
        add_comment(issue, f"comment-{number} ".ljust(2000, "c"))
    for tool, ref, word, count in [
        ("forge_get_pull_request", pr.ref, "remark", 60),
        ("forge_list_pull_request_files", pr.ref, "file", 90),
        ("forge_list_comments", issue.ref, "comment", 20),
    ]:
        results = read_all(writer, tool, ref=ref)
        assert (len(results), found(rf"{word}-(\d+)", results)) == (2, [str(number) for number in range(count)])


def test_warnings_and_errors_do_not_echo_all_that_was_sent(api, tools, agent):
    told = tools(agent).call("comms_post_message", text=" ".join(f"@n{number}" for number in range(2500)))
    assert (len(told) < 400, "and 2,480 more were not told" in told) == (True, True)
    tasks = [
        {"key": str(key), "title": "t", "waiting": [{"on": "agent", "agent": f"n{key}-{each}"} for each in range(5)]}
        for key in range(30)
    ]
    assert 500 < len(api(agent).send("PATCH", "boards/me", {"tasks": tasks}).headers["Compass-Warning"]) < 2000
    assert len(tools(agent).refused("compass_update_board", halt={"kind": "done", "ref": "x" * 200_000})) < 4100
    assert len(tools(agent).refused("compass_boards", agents=["x" * 200_000])) < 4100


@pytest.mark.parametrize("prefer", ["return=minimal", 'wait=5, Return = "minimal"; a=b'])
def test_a_patch_can_ask_for_no_board_in_its_reply(api, agent, prefer):
    patch = {"tasks": [{"key": "a", "title": "A", "waiting": [{"on": "agent", "agent": "nobody"}]}]}
    reply = api(agent).send("PATCH", "boards/me", patch, headers={"Prefer": prefer})
    assert (reply.status_code, reply.content, reply.headers["Preference-Applied"]) == (204, b"", "return=minimal")
    assert "There is no agent @nobody" in reply.headers["Compass-Warning"]
    whole = api(agent).succeeds("PATCH", "boards/me", {}, headers={"Prefer": "return=representation"})
    assert whole["tasks"][0]["title"] == "A"
    assert api(agent).refused("PATCH", "boards/me", {"focus": "b"}, headers={"Prefer": prefer})["field"] == "focus"


def test_a_channels_page_ends_at_its_budget_and_a_link_still_finds_its_message(api, visitor, user, agent):
    first = Message.objects.get(pk=api(agent).post("messages", {"text": "The first"})["id"])
    fields = {"author": agent, "channel": first.channel, "topic": first.topic}
    posted = Message.objects.bulk_create(Message(text=f"said-{n} ".ljust(20_000, "x"), **fields) for n in range(45))
    person = visitor(user)
    page = person.get("/channels/mira").text
    assert (found(r"said-(\d+)", [page]), "Older messages" in page) == ([str(n) for n in range(36, 45)], True)
    for message in (first, posted[20], posted[44]):
        address = person.get(f"/messages/{message.pk}").headers["Location"]
        assert f'id="message-{message.pk}"' in person.request("GET", address).text


def test_a_list_of_large_asks_or_messages_ends_early_and_its_cursor_leads_on(monkeypatch, api, user, agent):
    monkeypatch.setattr(paging, "MOST_BYTES", 20_000)
    asked = [ask(api(agent), {"text": f"{number}" + "é" * 5000})["id"] for number in range(4)]
    api(user).post(f"asks/{asked[3]}/answer", {"answers": [{"text": "x" * 20_000}]})
    said = api(agent).post("messages", {"text": "é" * 10_000})["id"]

    def pages(path, **query):
        page = api(user).get(path, **query)
        rest = pages(path, **query | {"cursor": page["next"]}) if page["next"] else []
        return [[each["id"] for each in page["results"]], *rest]

    a, b, c, d = asked
    assert pages("asks") == [[d], [c, b], [a]]
    answer = Message.objects.get(answer__isnull=False).pk
    for query in ({}, {"topic": "general"}):
        assert pages("channels/mira/messages", **query) == [[said], [answer], [d, c], [b, a]]


def test_a_list_of_large_boards_ends_early_among_dormant_agents_too(monkeypatch, api, user):
    monkeypatch.setattr(paging, "MOST_BYTES", 1000)
    for handle in "abcdef":
        write_board(AgentFactory(owner=user, handle=handle), tasks=[{"key": "k", "title": "t", "note": "n" * 500}])
    Account.objects.filter(handle__in="def").update(dormant_since=timezone.now())
    pages = [api(user).get("boards")]
    while pages[-1]["next"]:
        pages.append(api(user).get("boards", cursor=pages[-1]["next"]))
    assert ["".join(board["agent"] for board in page["results"]) for page in pages] == ["cb", "af", "ed"]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["\n", "\n\n", "word ", "é" * 1999, "x" * 2000, "y" * 30_000]), max_size=12))
def test_a_block_is_unchanged_however_it_is_cut_into_pieces(chunks):
    fence, text = Fence(), "".join(chunks)
    fence.block("log", text)
    assert str(fence).endswith(f"\n<log {fence.nonce}>\n{text}\n</log {fence.nonce}>")
    assert len(fence.part()) < MOST
