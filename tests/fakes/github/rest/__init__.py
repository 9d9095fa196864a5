"""GitHub's REST API. Importing a module of routes registers them."""

from tests.fakes.github.rest import (
    app_routes,
    check_routes,
    code_routes,
    comment_routes,
    listing_routes,
    pull_routes,
    repo_routes,
)
from tests.fakes.github.rest.dispatch import answer

__all__ = [
    "answer",
    "app_routes",
    "check_routes",
    "code_routes",
    "comment_routes",
    "listing_routes",
    "pull_routes",
    "repo_routes",
]
