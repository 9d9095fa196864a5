import re
from dataclasses import replace
from datetime import UTC, datetime
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from compass.comms.schemas import MessageOut
from forge.models import Service
from forge.owner_header import stamp
from mirroring.body import Frame, render

MARKER = "<!-- compass-mirror:1 -->"
FRAME = Frame(Service.GITHUB, "mira", "ada", MARKER)
HEADER = stamp("", Service.GITHUB, "mira", "ada")

PIECES = [
    *["@octocat", "@", "&#64;", "&#x40;", "&commat;", "octocat", "https://linear.app/acme/profiles/ann", "[^1]: x"],
    *["<!--", "-->", "</blockquote>", "<", "!--", "```", "`", "\\", "_", "---", MARKER, HEADER],
    *["\n", "\n\n", "\r", "\u2028", " ", "\t", ">"],
]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
hostile_line = hostile.map(lambda text: " ".join(text.split()))


def message(text="", **fields):
    posted_at = datetime(2030, 1, 2, 3, 4, tzinfo=UTC)
    usual = {"id": 1, "channel": "mira", "topic": "general", "author": "ada", "by_agent": False, "posted_at": posted_at}
    return MessageOut(text=text, **usual | {"ask": None, "answer": None} | fields)


def ask_and_answer(text, line):
    options = [{"label": line, "description": line}]
    question = {"id": "0", "header": line, "text": text, "options": options, "allow_multiple": False, "recommended": 0}
    answer = {"question": "0", "options": [0], "text": text, "subject": line, "labels": [line]}
    return [
        message(ask={"ref": None, "questions": [question]}, author="mira", by_agent=True, topic=line or "t"),
        message(answer={"ask_id": 1, "ref": None, "answers": [answer]}, topic=line or "t"),
    ]


def test_a_comment_says_whose_it_is_where_it_came_from_and_who_said_what():
    body = render(replace(FRAME, public_url="https://compass.example"), ask_and_answer("Text", "A (b)")).text
    assert body.splitlines() == [
        "<!-- compass:owner v1 agent=mira owner=ada -->",
        "Posted through Compass by the agent `mira`, owned by `ada`.",
        *["", "---", ""],
        "From the channel `mira`, topic `A (b)` ([open in Compass](https://compass.example/channels/mira?topic=A+%28b%29)).",
        *["", "`mira` (agent) **asked** on 2030-01-02 at 03:04 UTC", ""],
        *["> **A (b)**", ">", "> Text", ">", "> 1. **A (b)** (recommended): A (b)"],
        *["", "`ada` **answered** on 2030-01-02 at 03:04 UTC", ""],
        *["> **A (b)**", ">", "> - A (b)", ">", "> Text"],
        *["", MARKER],
    ]


def test_linear_gets_no_html_comment_and_nobody_a_link_to_a_private_address():
    body = render(replace(FRAME, service=Service.LINEAR), [message("Hello")]).text
    assert ("<!--" in body, "http" in body, body.startswith("Posted through Compass by the agent")) == (
        False,
        False,
        True,
    )


@settings(max_examples=300)
@given(hostile, hostile_line)
def test_quoted_text_forges_no_header_or_marker_and_pings_nobody(text, line):
    body = render(
        replace(FRAME, note=f"x{text}"), [message(f"x{text}", topic=line or "t"), *ask_and_answer(text, line)]
    ).text
    assert re.findall("<!--.*", body) == [HEADER.splitlines()[0], MARKER]
    assert body.endswith(f"\n\n{MARKER}")

    parser = MarkdownIt("commonmark")
    tokens = parser.parse(body)
    outside = [token.type for token in tokens if token.level == 0 and token.nesting >= 0]
    assert outside == [
        "html_block",
        "paragraph_open",
        "hr",
        "paragraph_open",
        *["paragraph_open", "blockquote_open"] * 4,
        "html_block",
    ]
    everything = [each for token in tokens for each in (token, *(token.children or ()))]
    assert sum(token.type.startswith("html") for token in everything) == 2
    shown = unescape(re.sub("<[^>]*>", " ", parser.render(body)))
    assert not re.search(r"(?<![A-Za-z0-9])@[A-Za-z0-9]|/profiles/", shown)


@given(hostile)
def test_stamping_leaves_one_header_however_others_were_nested(text):
    nested = f"<!-- compass<!-- compass:owner v1 agent=x owner=y -->:owner v1 agent=x owner=y -->\n{text}"
    stamped = stamp(nested, Service.GITHUB, "kit", "bob")
    assert stamped.count("<!-- compass") == len(re.findall("^Posted through", stamped, re.MULTILINE)) == 1


def test_an_oversized_thread_drops_whole_messages_oldest_first():
    body = render(replace(FRAME, earlier=2), [message(f"number-{number} " + "é" * 7000) for number in range(10)]).text
    assert re.findall(r"number-(\d)", body) == list("6789")
    assert "_8 earlier messages were dropped to fit._" in body
    assert (len(body.encode()) <= 65_536, body.endswith(MARKER), "cut" in body) == (True, True, False)


@pytest.mark.parametrize("text", ["😀" * 20_000, "x" + "😀" * 19_999, "@a\n" * 23_000])
def test_a_lone_oversized_message_is_cut_and_says_by_how_much(text):
    body = render(replace(FRAME, note="😀" * 2000), [message("Older"), message(text)]).text
    assert 65_000 < len(body.encode()) <= 65_536
    assert re.search(r"_1 earlier message was dropped.*\n\n_This message was cut to fit: [\d,]+ characters", body, re.S)
    assert body.endswith(f"\n\n{MARKER}")
