"""Sets the sample fleet up, then keeps it changing."""

import itertools
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from unittest import mock

from django.utils import timezone

from asks import services as asks
from asks.schemas import NewAnswers, NewAsk
from boards import dormancy
from boards.history import away
from boards.inputs import Patch
from boards.services import patch_board
from compass.accounts import channels, services, status
from compass.accounts.models import Account
from compass.accounts.schemas import NewAgent
from compass.comms import services as comms
from compass.comms.models import Notice
from compass.comms.schemas import NewMessage
from compass.core.tenancy import tenant_scope
from compass.ops.demo import code_host, forge_rows, inbox, mirrors, overlaps, prompts, stops, teams, usage, waits, week
from compass.ops.demo.cast import ACTIVITIES, ASKS, CAST, DAY, PERMISSION, WORKING, Role
from compass.refs import Ref
from forge.models import Issue, PullRequest, Subscription
from forge.schemas import NewGrant
from forge.services import access, rows
from linear_ingest.models import StatusRule
from linear_ingest.schemas import NewStatusRule
from linear_ingest.services import save_rule

_LIFE_OF_A_PULL_REQUEST = ["draft", "checks_pending", "checks_failed", "checks_pending", "awaiting_enqueue", "queued"]
_HOURS_AT_WORK = [74, 26, 7, 50, 4, 98, 12]
_STATUSES = {"done": "Done", "parked": "Backlog", "blocked": "Blocked", "waiting": "Todo"}


def set_up(owner: Account) -> None:
    code_host.connect(owner)
    for scope in ("acme/*", "ENG"):
        access.grant(owner, NewGrant.parse({"scope": scope, "level": "write"}))
    never = datetime.max.replace(tzinfo=UTC) - timedelta(days=1)
    synced = dict.fromkeys(("cursor", "last_success_at"), datetime.now(UTC))
    Subscription.objects.bulk_create(
        Subscription(repo=repo, next_sweep_at=never, **synced) for repo in ("acme/api", "acme/web", "ENG")
    )
    for name in ("In Review", "Blocked"):
        save_rule(StatusRule(), NewStatusRule.parse({"status": name, "issue_state": name}))
    for role in CAST:
        with _minutes_ago(role.minutes_ago + 7 * DAY):
            services.create_agent(owner, NewAgent(handle=role.handle, parent=role.parent))
    for minutes, step in sorted([*week.steps(owner), *_beginnings()], key=lambda step: -step[0]):
        with _minutes_ago(minutes):
            step()
    Notice.objects.all().delete()  # The agents heard these at the time.
    with _minutes_ago(180):
        away.attend(owner)
    for index, role in enumerate(CAST):
        with _minutes_ago(role.minutes_ago):
            _enter(role, index)
    _talk(owner)
    with _minutes_ago(40):
        teams.lead_and_worker()
        teams.teammate(owner)
    with _minutes_ago(18):
        stops.rate_limited_agent(owner)
    with _minutes_ago(9):
        waits.set_up(owner)
    with _minutes_ago(3):
        inbox.many_waits(owner)
        overlaps.set_up()
    _keep_alive()
    usage.set_up(owner)
    dormancy.mark(dormancy.due())


def keep_changing(tenant_id: int) -> None:
    chance = random.Random()
    busy = [role.handle for role in CAST if role.state == WORKING and role.minutes_ago < 30]
    for step in itertools.count():
        time.sleep(3)
        with tenant_scope(tenant_id):
            agent = Account.objects.get(handle=chance.choice(busy))
            status.set_activity(agent, chance.choice(ACTIVITIES))
            patch_board(agent, Patch())
        with tenant_scope(tenant_id):
            prompts.keep_waiting()
        with tenant_scope(tenant_id):
            if step % 3 == 0:
                gate = _LIFE_OF_A_PULL_REQUEST[step // 3 % len(_LIFE_OF_A_PULL_REQUEST)]
                forge_rows.pull_request(
                    Ref("acme/api", 499), "Match by trigrams", gate, Account.objects.get(handle="search")
                )
        with tenant_scope(tenant_id):
            if step % 20 == 19:
                _keep_alive()
                for quiet in Account.objects.filter(handle__in=ASKS, has_open_ask=False)[:1]:
                    asks.post_ask(quiet, NewAsk.parse({"questions": [ASKS[quiet.handle]]}))


def _beginnings() -> Iterator[week.Step]:
    """Starts the present tasks hours or days before their boards were last written."""
    for index, role in enumerate(CAST):
        agent, minutes = Account.objects.get(handle=role.handle), _HOURS_AT_WORK[index % len(_HOURS_AT_WORK)] * 60
        issue, pull_requests = _refs(role, index)
        main = {"key": "main", "title": role.title, "primary_ref": str(issue), "refs": list(map(str, pull_requests))}
        done = [title for title, state in role.other_tasks.items() if state == "done"]
        started = Patch.parse({"tasks": [main, *({"key": title, "title": title} for title in done)]})
        yield role.minutes_ago + minutes, partial(patch_board, agent, started)
        for number, title in enumerate(done, 2):
            finished = Patch.parse({"tasks": [{"key": title, "state": "done"}]})
            yield role.minutes_ago + minutes // number, partial(patch_board, agent, finished)


def _refs(role: Role, index: int) -> tuple[Ref, list[Ref]]:
    """Returns its issue and its pull requests."""
    repo = "acme/web" if role.parent == "web" else "acme/api"
    return Ref("ENG", 140 + index * 3), [Ref(repo, 400 + index * 3 + each) for each in range(len(role.pull_requests))]


def _enter(role: Role, index: int) -> None:
    agent = Account.objects.get(handle=role.handle)
    (issue, pull_requests), base = _refs(role, index), "main"
    in_review = "In Review" if role.pull_requests and role.state != WORKING else "In Progress"
    forge_rows.issue(issue, role.title, _STATUSES.get(role.task.get("state", ""), in_review))
    for ref, (gate, title) in zip(pull_requests, role.pull_requests.items(), strict=True):
        base = forge_rows.pull_request(ref, title, gate, agent, base)
    main = {"key": "main", "note": role.note, **role.task}
    others = [{"key": title, "title": title, "state": state} for title, state in role.other_tasks.items()]
    patch_board(agent, Patch.parse({"tasks": [main, *others], "focus": "main", "halt": role.halt}))
    status.set_run_state(agent, role.state)
    status.set_activity(agent, role.activity)
    prompts.ask(agent)
    if role.handle in ASKS:
        asks.post_ask(agent, NewAsk.parse({"questions": [ASKS[role.handle]], "ref": str(issue)}))


def _talk(owner: Account) -> None:
    channel = channels.create_channel(owner, "payments", open=True, members=["billing", "invoices", "tax", "refunds"])
    billing, invoices, tax = (Account.objects.get(handle=handle) for handle in ("billing", "invoices", "tax"))
    plan = (
        "The order of work:\n\n1. acme/api#403 adds the table\n2. acme/api#404 locks a period\n3. `resume()` comes last"
    )
    question = {"header": "Locking", "text": "Row lock or advisory lock?", "options": ["Row lock", "Advisory lock"]}
    with _minutes_ago(55):
        comms.post_message(billing, channel, NewMessage(topic="invoice runs", text=plan))
        new = NewAsk.parse(
            {"channel": "payments", "topic": "invoice runs", "ref": "acme/api#404", "questions": [question]}
        )
        ask = asks.post_ask(invoices, new)
    with _minutes_ago(50):
        answer = {"options": [0], "text": "The row exists anyway, and it shows in `pg_locks`."}
        asks.answer_ask(owner, ask.pk, NewAnswers.parse({"answers": [answer]}))
        mirrors.set_up(owner, ask)
    with _minutes_ago(12):
        comms.post_message(tax, channel, NewMessage(topic="rounding", text="@invoices I round **each line**, half up."))
        rate = {"header": "Rates", "text": "Which rate applies to a late invoice?", "options": ["At issue", "Today's"]}
        asks.post_ask(invoices, NewAsk.parse({"to": "tax", "questions": [rate]}))


def _keep_alive() -> None:
    for role in CAST:
        if role.state in (WORKING, PERMISSION) or role.minutes_ago < 100:
            status.set_run_state(Account.objects.get(handle=role.handle), role.state)
    prompts.keep_waiting()
    rows.confirm(PullRequest.objects.all(), timezone.now())
    rows.confirm(Issue.objects.all(), timezone.now())


@contextmanager
def _minutes_ago(minutes: int) -> Iterator[None]:
    """The services read the clock themselves, and the fleet needs a past."""
    with mock.patch.object(timezone, "datetime") as clock:
        clock.now.side_effect = lambda **_: datetime.now(UTC) - timedelta(minutes=minutes)
        yield
