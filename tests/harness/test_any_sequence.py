"""The guarantees, over any sequence of events and mishaps, through the real service and database."""

import itertools
from contextlib import suppress

from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from compass.accounts.models import Account
from compass.agent import MARK, harnesses
from compass.agent.disclosure import disclose
from compass.agent.harnesses.base import Kind
from compass.comms import notices
from compass.comms.models import NoticeKind
from compass.core.tenancy import tenant_scope
from compass.harness import services
from compass.harness.schemas import Harness, HookReport
from tests.factories import AgentFactory, write_board
from tests.harness.payloads import payload

MISHAPS = ["request lost", "server dies before commit", "reply lost", "confirmation lost", "repeated"]

# Stops and tool calls are what can go wrong, so they are drawn more often than the rest.
kinds = st.sampled_from([Kind.STOP] * 6 + [Kind.TOOL_RESULT] * 3 + [Kind.PROMPT] * 2 + list(Kind))
payloads = st.fixed_dictionaries({}, optional={"turn_id": st.sampled_from("abc"), "prompt": st.just(MARK)})
events = st.tuples(kinds, st.sampled_from(["s1", "s1", "s2"]), payloads, st.sampled_from([None] * 5 + MISHAPS))
between_events = st.sampled_from(["notice", "notice", "write", "restart", "subagent"])
steps = st.sampled_from([events] * 3 + [between_events]).flatmap(lambda chosen: chosen)


class Killed(Exception):
    pass


class Run:
    def __init__(self, agent, harness):
        self.agent, self.harness = agent, harness
        self.queued, self.printed = [], []
        self.stops = {"s1": [], "s2": []}  # Whether the server blocked each one that it took.

    def play(self, step):
        if step == "notice":
            self.queued.append(f"acme/api#{len(self.queued) + 1}")
            with tenant_scope(self.agent.tenant_id):
                notices.queue_event(self.agent, NoticeKind.PULL_REQUEST, "it was merged", ref=self.queued[-1])
        elif step == "write":
            write_board(self.agent)
        elif step == "restart":
            connection.close()  # The server keeps nothing else: each event below reads even the agent afresh.
        elif step == "subagent":
            assert self.hook(Kind.TOOL_RESULT, "s1", {"agent_id": "a1"}) == {}
        else:
            self.hook(*step)

    def hook(self, kind, session, fields, mishap=None):
        if mishap == "repeated":
            self.hook(kind, session, fields)
        answer = None if mishap == "request lost" else self._handle(kind, session, fields, mishap)
        if answer and kind is Kind.STOP:
            self.stops[session].append(bool(answer.reply))
        if answer is None or mishap == "reply lost":
            return {}
        self.printed.append(str(answer.reply))
        if mishap != "confirmation lost":
            with tenant_scope(self.agent.tenant_id):
                notices.mark_delivered(self.agent, answer.notices)
        return answer.reply

    def _handle(self, kind, session, fields, mishap):
        event = payload(harnesses.get(self.harness), kind) | {"session_id": session, **fields}
        with suppress(Killed), tenant_scope(self.agent.tenant_id):
            agent = Account.objects.get(pk=self.agent.pk)
            answer = services.handle(agent, self.harness, HookReport.parse(disclose(self.harness, event)))
            if mishap == "server dies before commit":
                raise Killed
            return answer
        return None


@settings(max_examples=40)
@given(st.sampled_from(Harness), st.lists(steps, min_size=12, max_size=20))
def test_no_two_stops_in_a_row_are_blocked_and_no_notice_is_lost(user, harness, sequence):
    run = Run(AgentFactory(owner=user), harness)

    for step in sequence:
        run.play(step)
    run.hook(Kind.PROMPT, "s1", {})

    assert not any(first and second for stops in run.stops.values() for first, second in itertools.pairwise(stops))
    assert [ref for ref in run.queued if not any(f"{ref} (it was merged)" in text for text in run.printed)] == []
