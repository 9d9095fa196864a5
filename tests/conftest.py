"""Every test commits for real, in a tenant of its own. Each `tests/*/fixtures.py` is a plugin."""

import gc
from pathlib import Path

from hypothesis import HealthCheck, settings

pytest_plugins = [f"tests.{file.parent.name}.fixtures" for file in sorted(Path(__file__).parent.glob("*/fixtures.py"))]
pytest_plugins.append("tests.support.selection")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """As in a web process, so that the garbage collector does not keep walking every imported module."""
    gc.freeze()


def pytest_sessionfinish():
    """One collection finds what tests left unclosed. pytest would walk the whole heap ten more times for it."""
    gc.collect()
    gc.freeze()
