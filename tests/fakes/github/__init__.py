from tests.fakes.github.limits import primary_rate_limit, secondary_rate_limit
from tests.fakes.github.server import FakeGitHub

__all__ = ["FakeGitHub", "primary_rate_limit", "secondary_rate_limit"]
