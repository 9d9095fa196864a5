from tests.fakes.linear.limits import rate_limit
from tests.fakes.linear.server import FakeLinear

__all__ = ["FakeLinear", "rate_limit"]
