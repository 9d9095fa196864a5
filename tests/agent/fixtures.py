import os
from unittest import mock

import pytest

from tests.agent.machine import Machine
from tests.agent.relay import Relay


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path.resolve())


@pytest.fixture
def on_the_machine(machine):
    """Gives this process the machine's environment, so that a table of cases need not start the command for each."""
    # Once a browser has run in this process, Django makes no query without its own variables.
    kept = {name: value for name, value in os.environ.items() if name.startswith("DJANGO_")}
    with mock.patch.dict(os.environ, machine.env | kept, clear=True):
        yield


@pytest.fixture
def enrolment_key(api, user):
    return api(user).post("enrolment-keys")["token"]


@pytest.fixture
def relay(server):
    with Relay(server.url) as relay:
        yield relay
