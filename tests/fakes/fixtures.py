"""A pytest plugin: each fixture is a running fake with an empty world."""

import pytest

from tests.fakes.github import FakeGitHub
from tests.fakes.github.log_storage import FakeLogStorage
from tests.fakes.linear import FakeLinear
from tests.fakes.trunk import FakeTrunk


@pytest.fixture
def github():
    with FakeGitHub() as fake:
        yield fake


@pytest.fixture
def log_storage(github):
    with FakeLogStorage() as github.log_storage:
        yield github.log_storage


@pytest.fixture
def linear():
    with FakeLinear() as fake:
        yield fake


@pytest.fixture
def trunk():
    with FakeTrunk() as fake:
        yield fake
