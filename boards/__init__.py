"""Boards: what each agent writes about its work, and what Compass derives from it."""
