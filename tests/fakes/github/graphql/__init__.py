"""GitHub's GraphQL API. To add a field, add a key to the dict of its type."""

from tests.fakes.github.graphql.endpoint import answer

__all__ = ["answer"]
