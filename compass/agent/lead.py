"""Reads COMPASS_PARENT, which names the lead of an agent that is about to enrol."""

from __future__ import annotations

from pathlib import Path

from compass.agent import setting
from compass.agent.server import Refused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from compass.agent.state import Connection


def handle(connection: Connection, own_name: str) -> str:
    """Returns the lead's handle, or "" for none.

    The variable may hold the name of an agent of this repository, whose handle got a suffix since that name was taken.
    It may also be set for a whole team, the lead included.
    """
    named = setting("COMPASS_PARENT").lower().removeprefix("@")
    if not named:
        return ""
    enrolled = [
        (name or Path(folder).name.lower(), login["handle"])
        for folder, logins in connection["agents"].items()
        for name, login in logins.items()
    ]
    if namesakes := [each for name, each in enrolled if name == named]:
        return named if named in namesakes else namesakes[0]
    return "" if named == own_name.lower().removeprefix("@") else named


def refusal(error: Refused) -> str:
    return f"COMPASS_PARENT names no usable lead. {error.detail} Start the lead, or correct it."
