"""The work that the sample fleet finished in the past week, which gives it a history."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from asks import services as asks
from asks.models import OPEN, Ask
from asks.schemas import NewAnswers, NewAsk
from boards.hand_over import hand_over
from boards.inputs import HandOver, Patch
from boards.services import patch_board
from compass.accounts.models import Account
from compass.ops.demo import forge_rows
from compass.refs import Ref

Step = tuple[int, Callable[[], object]]
"""How many minutes ago something happened, and what."""

_HOUR = 60


class Job(NamedTuple):
    agent: str
    merged_hours_ago: float
    hours: float
    """From its start to its merge."""
    title: str
    note: str = ""
    trouble: str = ""
    """A gate that its pull request stuck at on the way."""
    question: tuple[str, str] | None = None
    """With its answer."""
    waits_on: str = ""
    taken_over_by: str = ""


JOBS = [
    Job("billing", 158, 6, "Store a price for each plan and currency"),
    Job("platform", 152, 9, "Pin the PostgreSQL client in CI", trouble="checks_failed"),
    Job("search", 134, 5, "Index archived projects", "The backfill took 40 minutes on staging."),
    Job("invoices", 128, 20, "Number invoices without gaps", question=("One series for each country?", "Yes.")),
    Job("tax", 126, 4, "Validate VAT numbers at checkout"),
    Job("replicas", 105, 8, "Alert when a replica lags", trouble="changes_requested"),
    Job("billing", 82, 26, "Retry a failed card charge", "Three tries, a day apart.", waits_on="invoices"),
    Job("search", 79, 3, "Highlight the matched words"),
    Job("platform", 56, 7, "Rotate the database passwords", question=("Rotate staging first?", "Yes, today.")),
    Job("invoices", 52, 5, "Attach the PDF to the invoice email", trouble="conflicts"),
    Job("refunds", 30, 22, "Record why a refund was given", "The reason is a short list.", taken_over_by="billing"),
    Job("tax", 27, 6, "Show the tax rate on each line", waits_on="billing"),
    Job("replicas", 8, 4, "Send reports to the read replica"),
    Job("search", 2.4, 5, "Suggest a spelling when nothing matches", trouble="checks_failed"),
    Job("invoices", 1.6, 7, "Void an invoice with a credit note", question=("May a paid one be voided?", "No.")),
    Job("platform", 1.2, 3, "Log statements that take over a second", "Sampled at one in ten."),
]


def steps(owner: Account) -> list[Step]:
    """Each job leaves its board again."""
    return [step for number, job in enumerate(JOBS) for step in _steps(owner, job, number)]


def _steps(owner: Account, job: Job, number: int) -> Iterator[Step]:
    agent, key = Account.objects.get(handle=job.agent), f"eng-{101 + number}"
    issue, pull_request = Ref("ENG", 101 + number), Ref("acme/api", 200 + number * 3)

    def at(share: float) -> int:
        return round((job.merged_hours_ago + job.hours * (1 - share)) * _HOUR)

    def write(**task: Any) -> Callable[[], object]:
        return partial(patch_board, agent, Patch.parse({"tasks": [{"key": key, **task}], "focus": key}))

    def reach(gate: str) -> Callable[[], object]:
        return partial(forge_rows.pull_request, pull_request, job.title, gate, agent)

    yield at(0), write(title=job.title, primary_ref=str(issue))
    if job.question:
        asked = NewAsk.parse({"questions": [{"text": job.question[0]}], "ref": str(issue)})
        yield at(0.1), partial(asks.post_ask, agent, asked)
        yield at(0.2), partial(_answer, owner, agent, job.question[1])
    if job.waits_on:
        yield at(0.1), write(state="waiting", waiting=[{"on": "agent", "agent": job.waits_on, "what": "its schema"}])
        yield at(0.3), write(state="active", waiting=[])
    if job.taken_over_by:
        yield at(0.15), write(state="blocked", note="Its sandbox account cannot refund.")
        yield at(0.3), partial(hand_over, owner, job.agent, HandOver(to=job.taken_over_by, tasks=[key]))
        agent = Account.objects.get(handle=job.taken_over_by)
    yield at(0.44), write(state="active", refs=[str(pull_request)], note=job.note)
    yield at(0.45), reach("checks_pending")
    if job.trouble:
        yield at(0.52), reach(job.trouble)
    yield at(0.6), reach("awaiting_review")
    yield at(1), reach("merged")
    yield at(1) - 1, partial(forge_rows.issue, issue, job.title, "Done")
    yield at(1) - 2, write(state="done")
    yield at(1) - 20, partial(patch_board, agent, Patch(remove=[key]))


def _answer(owner: Account, agent: Account, text: str) -> None:
    asks.answer_ask(owner, Ask.objects.get(OPEN, agent=agent).pk, NewAnswers.parse({"answers": [{"text": text}]}))
