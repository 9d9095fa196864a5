"""Every test commits for real, in a tenant of its own. Each `tests/*/fixtures.py` is a plugin."""

from pathlib import Path

from hypothesis import HealthCheck, settings

pytest_plugins = [f"tests.{file.parent.name}.fixtures" for file in sorted(Path(__file__).parent.glob("*/fixtures.py"))]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
