"""Keeps the rows of GitHub repositories fresh."""
