"""The product's source files, for the tests that hold all of them to a convention."""

from pathlib import Path

from django.conf import settings

ROOT = Path(__file__).parents[1]


def product_modules():
    packages = {app.partition(".")[0] for app in settings.OWN_APPS}
    return [file for package in sorted(packages) for file in (ROOT / package).rglob("*.py")]
