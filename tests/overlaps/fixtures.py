import pytest

from tests.factories import AgentFactory


@pytest.fixture
def kit(user):
    """A second agent of the user who owns `agent`."""
    return AgentFactory(owner=user, handle="kit")
