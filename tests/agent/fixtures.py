import pytest

from tests.agent.machine import Machine
from tests.agent.stand_in import StandIn


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path.resolve())


@pytest.fixture
def stand_in():
    with StandIn() as server:
        yield server
