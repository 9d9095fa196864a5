"""A pytest plugin that marks as `slow` the tests that start another program or play generated cases.

`make test-fast` leaves them out.
"""

from unittest import mock

import pytest
from hypothesis import is_hypothesis_test

from tests.support.server import Server

SLOW_FIXTURES = {"browser", "gitea_site", "installation", "machine", "shared_server"}
"""A test is slow if it uses one of these, directly or through another fixture. Coding agents run on a `machine`."""


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: starts a browser, a coding agent or Compass, or plays generated cases")


def is_slow(item):
    return item.get_closest_marker("slow") is not None


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames) or is_hypothesis_test(item.function):
            item.add_marker("slow")
    yield
    # Workers take whole files in this order. With the quick ones last, neither is left idle for long at the end.
    slow_files = {item.path for item in items if is_slow(item)}
    items.sort(key=lambda item: item.path not in slow_files)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Keeps a test that makes its own `Server` from slipping in among the fast ones."""
    if is_slow(item):
        return (yield)
    with mock.patch.object(Server, "__init__", _refuse):
        return (yield)


def _refuse(*arguments, **options):
    raise AssertionError("A test that runs `compass` needs the `installation` fixture, or @pytest.mark.slow.")
