"""The sample fleet's agent that a rate limit has stopped."""

from boards import stops
from boards.inputs import Patch
from boards.services import patch_board
from compass.accounts import services, status
from compass.accounts.models import Account
from compass.accounts.presence import RunState
from compass.accounts.schemas import NewAgent
from compass.agent.harnesses.base import Ending, Kind
from compass.harness import stopping
from compass.harness.events import Event
from compass.harness.freshness import Phase


def rate_limited_agent(owner: Account) -> None:
    agent = services.create_agent(owner, NewAgent(handle="exports", parent="platform"))
    tasks = [
        {"key": "csv", "title": "Stream large CSV exports", "note": "The cursor works. Quoting is next."},
        {"key": "expiry", "title": "Expire old export files", "state": "parked"},
    ]
    patch_board(agent, Patch.parse({"tasks": tasks, "focus": "csv"}))
    status.set_run_state(agent, RunState.IDLE)
    reason = stopping.reason(Phase.WORKING, Event(Kind.INTERRUPTED, ending=Ending.FAILED, failure="rate_limit"))
    stops.record(agent, str(reason), stopping.resume_command("claude", "6f1f1c1e-58a4-4b0e-9d53-0c5a7f0f3b11"))
