"""One comment, or none once cancelled, whatever happens: seeded faults, through the real delivery code and HTTP."""

import os
import random
from collections import Counter
from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from asks import services as asks
from asks.schemas import NewAnswers, NewAsk
from compass.core.tenancy import tenant_scope
from mirroring import services, tasks
from mirroring.delivery import LATE_POST
from mirroring.models import Mirror
from tests.fakes import faults
from tests.support.threads import elsewhere

SCHEDULES = int(os.environ.get("MIRROR_SCHEDULES", "60"))
"""For each forge. `make chaos` plays more."""
STATEMENTS_IN_AN_ATTEMPT = 16


class Died(BaseException):
    """Like a kill, it passes every `except Exception`, and the open transaction is lost."""


class Schedule:
    """An ask and its answer, with up to three faults among the requests that they cause."""

    def __init__(self, seed, forge, agent, clock, met):
        self.random, self.forge, self.agent, self.clock, self.met = random.Random(seed), forge, agent, clock, met
        self.faults_left = self.random.randint(1, 3)
        self.answer_text, self.answered = f"The answer of {seed}", False
        self.in_the_post, self.lives = [], []
        self.may_duplicate = False

    def play(self):
        self.forge.new_issue()
        with tenant_scope(self.agent.tenant_id):
            self.ask = asks.post_ask(self.agent, NewAsk(questions=[{"text": "Which?"}], ref=self.forge.ref))
        return self.run()

    def run(self):
        with self.forge.fake.inject(self.meet, times=None):
            for _ in range(40):
                self.work()
                mirror = self.mirror()
                moments = [at for at, _ in self.in_the_post]
                moments += [max(filter(None, [mirror.due_at, mirror.leased_until]))] if mirror.due_at else []
                if self.answered and not moments:
                    return mirror
                if not self.answered and (not moments or self.random.random() < 0.25):
                    self.answer()
                else:
                    self.pass_time(min(moments))
        raise AssertionError("The mirror never came to rest.")

    def mirror(self):
        with tenant_scope(self.agent.tenant_id):
            return Mirror.objects.get(pk=self.ask.message.mirror.pk)

    def answer(self):
        if not self.answered:
            self.answered = True
            with tenant_scope(self.agent.tenant_id):
                asks.answer_ask(self.agent.owner, self.ask.pk, NewAnswers(answers=[{"text": self.answer_text}]))

    def pass_time(self, until):
        self.clock.move_to(max(until, timezone.now()))
        for entry in [entry for entry in self.in_the_post if entry[0] <= until]:
            self.in_the_post.remove(entry)
            entry[1]()

    def work(self):
        """One worker's attempt. It dies when its number of SQL statements runs out."""
        life = [float("inf")]
        if self.faults_left and self.random.random() < 0.2:
            self.faults_left -= 1
            life[0] = self.random.randrange(STATEMENTS_IN_AN_ATTEMPT)

        def execute(send, *statement):
            life[0] -= 1
            if life[0] < 0:
                self.met["death"] += 1
                raise Died
            return send(*statement)

        self.lives.append(life)
        with suppress(Died), connection.execute_wrapper(execute):
            tasks.deliver(self.agent.tenant_id, str(self.ask.message.mirror.pk))
        self.lives.pop()

    def meet(self, call):
        if not self.faults_left or self.random.random() > (0.8 if self.forge.is_write(call.request) else 0.1):
            return call.answer()
        self.faults_left -= 1
        fault = self.random.choice(FAULTS)
        self.met[fault.__name__] += 1
        return fault(self, call)

    def lost_reply(self, call):
        call.answer()

    def late_landing(self, call):
        delay = timedelta(seconds=self.random.choice([5, 90, 400]))
        self.may_duplicate |= delay > LATE_POST
        self.in_the_post.append((timezone.now() + delay, call.answer))

    def server_error(self, call):
        if self.random.random() < 0.5:
            call.answer()
        return faults.status(502)(call)

    def rate_limit(self, call):
        return self.forge.rate_limit(600)(call)

    def death_in_mid_call(self, call):
        self.lives[-1][0] = 0
        self.random.choice([Schedule.lost_reply, Schedule.late_landing])(self, call)

    def expired_lease(self, call):
        """The worker stalls, before or after its request takes effect, while another takes over."""
        reply = call.answer() if self.random.random() < 0.5 else None
        self.may_duplicate |= reply is None
        self.pass_time(timezone.now() + timedelta(minutes=3))
        if self.random.random() < 0.5:
            elsewhere(self.answer)
        elsewhere(self.work)
        return reply or call.answer()

    def second_worker(self, call):
        elsewhere(self.work)
        return call.answer()

    def answer_in_mid_flight(self, call):
        elsewhere(self.answer)
        return call.answer()


class CancellingSchedule(Schedule):
    """The mirror is also cancelled: between two attempts, or while a request is on its way to the forge."""

    cancelled = False

    def play(self):
        super().play()
        self.cancel()
        return self.run()

    def work(self):
        if self.random.random() < 0.1:
            self.cancel()
        super().work()

    def meet(self, call):
        if not self.cancelled and self.random.random() < (0.5 if self.forge.is_write(call.request) else 0.05):
            self.met["cancelled in mid-write"] += self.forge.is_write(call.request)
            elsewhere(self.cancel)
        return super().meet(call)

    def cancel(self):
        if not self.cancelled:
            self.cancelled, mirror = True, self.mirror()
            self.met["cancelled unsent"] += mirror.first_sent_at is None
            self.met["cancelled when done"] += mirror.state == "done"
            self.faults_left += self.random.randint(0, 2)
            with tenant_scope(self.agent.tenant_id):
                services.cancel(self.agent.owner, mirror)


FAULTS = [
    Schedule.lost_reply,
    Schedule.late_landing,
    Schedule.server_error,
    Schedule.rate_limit,
    Schedule.death_in_mid_call,
    Schedule.expired_lease,
    Schedule.second_worker,
    Schedule.answer_in_mid_flight,
]


def played(kind, count, forge, agent, clock, met):
    for seed in range(count):
        clock.move_to(timezone.now() + timedelta(minutes=11))  # Past any pause that the client is keeping.
        schedule = kind(seed, forge, agent, clock, met)
        forge.fake.log.clear()
        yield seed, schedule, schedule.play()


@pytest.mark.slow
def test_every_schedule_ends_with_one_comment_that_holds_the_latest_text(forge, agent, time_machine):
    met = Counter()

    def play_all():
        for seed, schedule, mirror in played(Schedule, SCHEDULES, forge, agent, time_machine, met):
            duplicated = forge.fake.log.count("DELETE") > 0
            met["duplicate"] += duplicated
            assert schedule.may_duplicate or not duplicated, seed
            assert (mirror.state, len(forge.comments)) == ("done", 1), seed
            assert schedule.answer_text in forge.bodies[0], seed
            assert mirror.comment_id == str(forge.comments[0].id), seed

    elsewhere(play_all)
    assert min(met[name] for name in ["death", *(fault.__name__ for fault in FAULTS)]) >= 5, met
    assert (met["duplicate"] > 0) == (forge.name == "acme/api")


@pytest.mark.slow
def test_every_schedule_with_a_cancellation_ends_with_no_comment(forge, agent, time_machine):
    met = Counter()

    def play_all():
        for seed, _, mirror in played(CancellingSchedule, SCHEDULES // 2, forge, agent, time_machine, met):
            assert (mirror.state, mirror.url, mirror.due_at, forge.comments) == ("cancelled", "", None, []), seed

    elsewhere(play_all)
    moments = ["cancelled unsent", "cancelled in mid-write", "cancelled when done"]
    assert min(met[name] for name in [*moments, "death", *(fault.__name__ for fault in FAULTS)]) >= 1, met
