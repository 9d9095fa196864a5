import pytest

# The actors do most of the checking, and a rare failure must show its values the first time.
pytest.register_assert_rewrite(*(f"{__name__}.{name}" for name in ("actors", "approvals", "hand_overs", "merges")))
