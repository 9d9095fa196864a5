import pytest

from tests.comms.victim import add_conversations
from tests.factories import UserFactory
from tests.support.victim import Victim


@pytest.fixture
def colleague(tenant):
    return UserFactory(tenant=tenant, handle="bob")


@pytest.fixture(autouse=True)
def victim_with_conversations(monkeypatch):
    """The isolation test walks every route and tool, and needs a value for each of their parameters."""
    build = Victim.__init__

    def build_and_add(victim, request, user):
        build(victim, request, user)
        add_conversations(victim)

    monkeypatch.setattr(Victim, "__init__", build_and_add)
