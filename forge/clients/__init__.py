"""Talks to GitHub and Linear. Nothing here knows of Django or the database."""
