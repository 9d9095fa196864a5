import pytest

from tests.factories import UserFactory


@pytest.fixture
def colleague(tenant):
    return UserFactory(tenant=tenant, handle="bob")
