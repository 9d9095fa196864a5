"""The pages of GitHub's site that a browser passes through. Importing a module of them registers its routes."""

from tests.fakes.github.site import apps, oauth
from tests.fakes.github.site.pages import PATHS, answer

__all__ = ["PATHS", "answer", "apps", "oauth"]
