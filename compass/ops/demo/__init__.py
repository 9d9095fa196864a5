"""The sample fleet of `serve --demo`, written through the real services."""
