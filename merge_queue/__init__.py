"""Reads each pull request's state in its merge queue."""
