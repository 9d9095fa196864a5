"""Writes notices as the text that an agent is given: a line of Compass's own, and then the details in a fence."""

from collections import Counter
from collections.abc import Hashable, Sequence

from compass.accounts.models import Account
from compass.comms import tool_text
from compass.comms.models import Message, Notice, NoticeKind
from compass.comms.selectors import describe_message
from compass.core.fence import Fence

REMARK_LENGTH = 1000
"""Of a review or a comment. It is short enough for several to fit in one delivery."""

_ABOUT_A_REF = (NoticeKind.PULL_REQUEST, NoticeKind.ISSUE, NoticeKind.WAIT_CLEARED)


def subject(notice: Notice) -> Hashable:
    """Notices with the same subject are told as one."""
    return notice.ref if notice.kind in _ABOUT_A_REF else notice.pk


def write(agent: Account, notices: Sequence[Notice], *, more: bool) -> str:
    groups: dict[Hashable, list[Notice]] = {}
    for notice in sorted(notices, key=lambda notice: notice.kind == NoticeKind.BACKLOG):
        groups.setdefault(subject(notice), []).append(notice)
    messages = {notice: describe_message(notice.message) for notice in notices if notice.message}
    fence = tool_text.fence_for(agent, list(messages.values()))
    for group in groups.values():
        group.sort(key=lambda notice: notice.pk)
        if standing := next((notice for notice in group if notice.gate), None):
            fence.mark("pull_request", standing.reason[: tool_text.SHOWN_LENGTH], ref=standing.ref, gate=standing.gate)
        for notice in group:
            if message := messages.get(notice):
                tool_text.write_message(fence, message, agent)
            _write_text(fence, notice)
    if more:
        fence.mark("more", "Further notices follow with your next call.")
    news = f"News for you: {', '.join(dict.fromkeys(map(_headline, groups.values())))}."
    return news if fence.is_empty else f"{news}\n{fence}"


def _write_text(fence: Fence, notice: Notice) -> None:
    if notice.kind != NoticeKind.PULL_REQUEST:
        if notice.text:
            fence.block(notice.kind, notice.text[: tool_text.SHOWN_LENGTH], ref=notice.ref, by=notice.author)
    elif notice.author:
        fence.block("remark", notice.text[:REMARK_LENGTH], by=notice.author, what=notice.sentence)
        if len(notice.text) > REMARK_LENGTH:
            fence.mark("cut", "forge_get_pull_request and forge_list_comments show the rest.")
    elif notice.text not in ("", notice.reason):
        fence.mark(notice.key, notice.text[: tool_text.SHOWN_LENGTH])


def _headline(group: Sequence[Notice]) -> str:
    first = group[0]
    if first.kind not in _ABOUT_A_REF:
        return first.sentence or _message_headline(first, first.message)
    at_gate = [notice for notice in group if notice.gate and notice.key == notice.gate]
    counts = Counter(notice.sentence for notice in group if notice not in at_gate)
    clauses = "; ".join(sentence + f" {count} times" * (count > 1) for sentence, count in counts.items())
    head = f"{first.ref} is now {at_gate[0].gate}" if at_gate else first.ref
    return f"{head} ({clauses})" if clauses else head


def _message_headline(notice: Notice, message: Message | None) -> str:
    assert message
    who = f"{'the agent' if message.author.is_agent else 'the person'} @{message.author}"
    if message.answer:
        return f"{who} answered your ask {message.answer['ask_id']}"
    if notice.kind == NoticeKind.ASK:
        return f"{who} sent you ask {message.pk}, which comms_answer_ask answers"
    return f"{who} mentioned you in {message.channel}" if notice.kind == NoticeKind.MENTION else f"{who} wrote to you"
