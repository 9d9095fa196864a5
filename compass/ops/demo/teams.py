"""Gives the sample fleet a lead that talks with its workers, and its owner a teammate."""

from asks import services as asks
from asks.schemas import NewAnswers, NewAsk
from boards.inputs import Patch
from boards.services import patch_board
from compass.accounts import direct_channels, services, status, teammates
from compass.accounts.models import Account
from compass.accounts.presence import RunState
from compass.accounts.schemas import NewAgent, NewUser
from compass.comms import services as comms
from compass.comms.schemas import NewMessage


def lead_and_worker() -> None:
    lead, worker = (Account.objects.get(handle=handle) for handle in ("billing", "invoices"))
    work = "Take the invoice run. It is done when a period can be billed twice and yields one invoice."
    comms.post_message(lead, direct_channels.destination(lead, channel=None, to=worker.handle), NewMessage(text=work))
    question = {"header": "Numbering", "text": "May invoice numbers have gaps?", "options": ["Yes", "No"]}
    ask = asks.post_ask(worker, NewAsk.parse({"to": lead.handle, "questions": [question]}))
    answer = {"options": [1], "text": "Take the number last, in the same transaction."}
    asks.answer_as_recipient(lead, ask.pk, NewAnswers.parse({"answers": [answer]}))


def teammate(owner: Account) -> None:
    """Adds a user who shares a fleet of one with the owner, and with whom the owner shares theirs."""
    colleague = services.create_user(NewUser(handle="sam"))
    teammates.replace(owner, [colleague.handle])
    teammates.replace(colleague, [owner.handle])
    agent = services.create_agent(colleague, NewAgent(handle="restore-drill"))
    task = {"key": "main", "title": "Restore last night's backup every day", "note": "It restores in nine minutes."}
    patch_board(agent, Patch.parse({"tasks": [task], "focus": "main"}))
    status.set_run_state(agent, RunState.IDLE)
    question = {"header": "Retention", "text": "How long do we keep daily backups?", "options": ["30 days", "90 days"]}
    asks.post_ask(agent, NewAsk.parse({"questions": [question]}))
