"""Database ids, node ids and commit hashes."""

import base64
import itertools
import secrets

_small = itertools.count(1_000_001)
_large = itertools.count(2**32 + 1)


def small_id() -> int:
    return next(_small)


def large_id() -> int:
    """Ids of issues, pull requests, reviews and check runs have outgrown 32 bits."""
    return next(_large)


def node_id(prefix: str, database_id: int | str) -> str:
    return f"{prefix}_{base64.urlsafe_b64encode(str(database_id).encode()).decode().rstrip('=')}"


def new_sha() -> str:
    return secrets.token_hex(20)
