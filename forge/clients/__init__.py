"""Talks to GitHub and Linear. Nothing here reads or writes the database."""
