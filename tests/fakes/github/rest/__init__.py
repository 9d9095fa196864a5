"""GitHub's REST API. To add a route, register a handler in `app_routes` or `repo_routes`."""

from tests.fakes.github.rest import app_routes, repo_routes
from tests.fakes.github.rest.dispatch import answer

__all__ = ["answer", "app_routes", "repo_routes"]
