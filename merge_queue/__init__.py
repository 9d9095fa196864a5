"""Where each pull request stands in its merge queue."""
